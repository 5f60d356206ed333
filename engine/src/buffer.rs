//! Memory for whole files.

use std::io::{self, Read};

use bytes::Bytes;
use memmap2::MmapMut;

const HUGE_PAGE: usize = 2 << 20;

/// Reads at most `length` bytes. A lack of memory is an error, not an abort.
pub(crate) fn read_up_to(mut reader: impl Read, length: usize) -> io::Result<Bytes> {
    let mut memory = MmapMut::map_anon(length.max(1))?;
    if length >= HUGE_PAGE {
        prefer_huge_pages(&memory);
    }
    let mut filled = 0;
    while filled < length {
        match reader.read(&mut memory[filled..length]) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(Bytes::from_owner(memory).slice(..filled))
}

/// With small pages, faulting the buffer in takes longer than copying the file into it.
#[cfg(target_os = "linux")]
fn prefer_huge_pages(memory: &MmapMut) {
    let _ = memory.advise(memmap2::Advice::HugePage);
}

#[cfg(not(target_os = "linux"))]
fn prefer_huge_pages(_: &MmapMut) {}
