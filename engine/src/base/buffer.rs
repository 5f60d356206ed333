//! Memory for whole files. A lack of it is an error, not an abort.

use std::io::{self, Read};

use bytes::Bytes;
use memmap2::MmapMut;

/// Reads at most `length` bytes.
pub(crate) fn read_up_to(mut reader: impl Read, length: usize) -> io::Result<Bytes> {
    let mut memory = MmapMut::map_anon(length.max(1))?;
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_may_be_shorter_or_longer_than_expected() {
        for (length, expected) in [(0, ""), (4, "abcd"), (6, "abcdef"), (9, "abcdef")] {
            assert_eq!(read_up_to(b"abc".chain(&b"def"[..]), length).unwrap(), expected);
        }
    }
}
