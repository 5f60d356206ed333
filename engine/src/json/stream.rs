//! Reads a JSON string that is as large as a whole state, while it is still arriving.

use std::io::{self, BufRead, Read};

use bytes::Bytes;
use wide::u8x16;

use super::unescape;

/// The meaning of each escape of two bytes, and 0 for all others.
const ESCAPES: [u8; 256] = {
    let (mut table, letters, meanings) = ([0; 256], b"\"\\/bfnrt", b"\"\\/\x08\x0c\n\r\t");
    let mut index = 0;
    while index < letters.len() {
        table[letters[index] as usize] = meanings[index];
        index += 1;
    }
    table
};

/// Reads on from an opening quote to the closing one, and returns what the string means. `most` bounds its written length.
///
/// A language server gets a state in this way, and holding the escaped text first takes longer than verifying it.
pub fn read_string(source: &mut impl BufRead, most: usize) -> io::Result<Bytes> {
    crate::base::buffer::read_up_to(Unescaper { source, is_closed: false }, most)
}

struct Unescaper<'a, R> {
    source: &'a mut R,
    is_closed: bool,
}

impl<R: BufRead> Unescaper<'_, R> {
    fn byte(&mut self) -> io::Result<u8> {
        let mut byte = [0];
        self.source.read_exact(&mut byte).map(|()| byte[0])
    }

    /// Reads what follows a backslash. The first half of a surrogate pair takes the next escape along.
    fn escape(&mut self) -> io::Result<Vec<u8>> {
        let mut written = String::new();
        loop {
            let letter = self.byte()?;
            written.extend(['\\', letter.into()]);
            let mut unit = 0;
            for _ in 0..if letter == b'u' { 4 } else { 0 } {
                let digit = char::from(self.byte()?);
                unit = unit << 4 | digit.to_digit(16).ok_or(io::ErrorKind::InvalidData)?;
                written.push(digit);
            }
            if !(0xD800..0xDC00).contains(&unit) || self.source.fill_buf()?.first() != Some(&b'\\') {
                return Ok(unescape(&written).into_owned().into_bytes());
            }
            self.source.consume(1);
        }
    }
}

impl<R: BufRead> Read for Unescaper<'_, R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.is_closed {
            return Ok(0);
        }
        let (taken, given) = copy_blocks(self.source.fill_buf()?, out);
        self.source.consume(taken);
        if given > 0 {
            return Ok(given);
        }
        match self.byte()? {
            b'"' => {
                self.is_closed = true;
                Ok(0)
            }
            b'\\' => self.escape()?.as_slice().read(out),
            byte => [byte].as_slice().read(out),
        }
    }
}

/// Copies until a closing quote, a `\u`, or the last few bytes of either side. Returns the bytes taken and given.
fn copy_blocks(source: &[u8], out: &mut [u8]) -> (usize, usize) {
    const BLOCK: usize = 64;
    let (mut taken, mut given) = (0, 0);
    // Each run is copied as a whole block, whose surplus the next run overwrites. So both sides need room for two.
    while let (Some(from), Some(to)) =
        (source[taken..].first_chunk::<{ 2 * BLOCK + 1 }>(), out[given..].first_chunk_mut::<{ 2 * BLOCK + 1 }>())
    {
        let mut marks = from[..BLOCK].as_chunks().0.iter().rev().fold(0, |marks: u64, lane| {
            let lane = u8x16::from_array(*lane);
            marks << 16 | u64::from((lane.simd_eq(u8x16::splat(b'\\')) | lane.simd_eq(u8x16::splat(b'"'))).to_bitmask())
        });
        let (mut read, mut written) = (0, 0);
        to[..BLOCK].copy_from_slice(&from[..BLOCK]);
        while marks != 0 {
            let at = marks.trailing_zeros() as usize;
            written += at - read;
            let meaning = ESCAPES[usize::from(from[at + 1])];
            if from[at] == b'"' || meaning == 0 {
                return (taken + at, given + written);
            }
            to[written] = meaning;
            (read, written) = (at + 2, written + 1);
            to[written..written + BLOCK].copy_from_slice(&from[read..read + BLOCK]);
            marks &= !(0b11 << at);
        }
        let rest = BLOCK.saturating_sub(read);
        (taken, given) = (taken + read + rest, given + written + rest);
    }
    (taken, given)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_means_the_same_however_it_arrives() {
        let mut random = fastrand::Rng::with_seed(4);
        let plain = "a run that is longer than a block of sixty-four bytes, and has no escapes";
        let pieces = ["a", "é", "    ", plain, r"\\", r#"\""#, r"\n", r"\/", r"\u00e9", r"\ud83d\ude80", r"\ud83d"];
        for _ in 0..500 {
            let inside: String = (0..random.usize(..150)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let text = format!("{inside}\",{plain}{plain}");
            let mut source = io::BufReader::with_capacity(random.usize(1..2_000), text.as_bytes());
            assert_eq!(read_string(&mut source, text.len()).unwrap(), unescape(&inside).as_bytes());
            assert_eq!(io::read_to_string(source).unwrap(), format!(",{plain}{plain}"));
        }
        assert!(read_string(&mut &b"never closed"[..], 100).is_err());
    }
}
