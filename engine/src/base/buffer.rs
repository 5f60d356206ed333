//! Memory for whole files. A lack of it is an error, not an abort.

use std::fs::File;
use std::io::{self, Read};

use bytes::Bytes;
use memmap2::MmapMut;

use crate::base::parallel;

const HUGE_PAGE: usize = 2 << 20;

/// Reads at most `length` bytes.
pub(crate) fn read_up_to(mut reader: impl Read, length: usize) -> io::Result<Bytes> {
    let mut memory = allocate(length)?;
    let filled = fill(&mut memory[..length], |_, rest| reader.read(rest))?;
    Ok(Bytes::from_owner(memory).slice(..filled))
}

/// Reads at most the first `length` bytes, of a large file on two cores.
pub(crate) fn read_file(file: &File, length: usize) -> io::Result<Bytes> {
    let mut memory = allocate(length)?;
    let read = |(page, part)| fill(part, |done, rest| read_at(file, rest, (page * HUGE_PAGE + done) as u64));
    let mut filled = 0;
    for count in parallel::map(memory[..length].chunks_mut(HUGE_PAGE).enumerate(), || read) {
        let count = count?;
        filled += count;
        if count < HUGE_PAGE {
            break;
        }
    }
    Ok(Bytes::from_owner(memory).slice(..filled))
}

/// Calls `read` with how much is filled and the rest, until nothing is left of either side.
fn fill(buffer: &mut [u8], mut read: impl FnMut(usize, &mut [u8]) -> io::Result<usize>) -> io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        match read(filled, &mut buffer[filled..]) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(filled)
}

fn allocate(length: usize) -> io::Result<MmapMut> {
    MmapMut::map_anon(length.max(1))
}

fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    #[cfg(unix)]
    return std::os::unix::fs::FileExt::read_at(file, buffer, offset);
    #[cfg(windows)]
    return std::os::windows::fs::FileExt::seek_read(file, buffer, offset);
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_file_that_changed_its_length_is_read_without_a_gap() {
        let content: Vec<u8> = (0..2 * HUGE_PAGE + 7).map(|at| (at % 251) as u8).collect();
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(&content).unwrap();
        for expected in [2 * HUGE_PAGE, content.len(), 4 * HUGE_PAGE, 6 * HUGE_PAGE] {
            assert!(read_file(&file, expected).unwrap() == content[..expected.min(content.len())], "{expected}");
        }
    }
}
