//! The three ways in which a checkpoint is stored.

use std::io::{self, Read, Write};

use bytes::Bytes;

use crate::base::buffer::read_up_to;

/// How a checkpoint is stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Compression {
    #[default]
    None,
    Gzip,
    Zstd,
}

impl Compression {
    /// Every kind that Pulumi reads.
    pub const ALL: &[Self] = &[Self::None, Self::Gzip, Self::Zstd];

    /// Goes by content, as Pulumi does, and not by a file's name.
    pub fn of(bytes: &[u8]) -> Self {
        match bytes {
            [0x1F, 0x8B, 0x08, ..] => Self::Gzip,
            [0x28, 0xB5, 0x2F, 0xFD, ..] => Self::Zstd,
            _ => Self::None,
        }
    }

    /// What follows `.json` in a file's name.
    pub(crate) fn suffix(self) -> &'static str {
        match self {
            Self::None => "",
            Self::Gzip => ".gz",
            Self::Zstd => ".zst",
        }
    }

    /// Reads the uncompressed bytes.
    pub fn decoder<'a>(self, bytes: &'a [u8]) -> io::Result<Box<dyn Read + 'a>> {
        Ok(match self {
            Self::None => Box::new(bytes),
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(bytes)),
            Self::Zstd => Box::new(zstd::Decoder::with_buffer(bytes)?),
        })
    }

    /// The uncompressed bytes, or `None` if there are more than `limit`. That refusal costs no memory.
    pub(crate) fn decompress(self, bytes: &Bytes, limit: usize) -> io::Result<Option<Bytes>> {
        let claimed = match self {
            Self::None => return Ok(Some(bytes.clone())),
            Self::Gzip => bytes.last_chunk().map(|size| u64::from(u32::from_le_bytes(*size))),
            Self::Zstd => zstd::zstd_safe::get_frame_content_size(bytes).ok().flatten(),
        };
        // The size that a file claims saves a pass, but it can be wrong.
        if let Some(size) = claimed.and_then(|size| usize::try_from(size).ok()).filter(|size| *size <= limit)
            && let Ok(plain) = read_up_to(self.decoder(bytes)?, size.saturating_add(1))
            && plain.len() <= size
        {
            return Ok(Some(plain));
        }
        let size = io::copy(&mut self.decoder(bytes)?.take((limit as u64).saturating_add(1)), &mut io::sink())?;
        match usize::try_from(size) {
            Ok(size) if size <= limit => read_up_to(self.decoder(bytes)?, size).map(Some),
            _ => Ok(None),
        }
    }

    pub(crate) fn compress(self, pieces: Vec<Bytes>) -> io::Result<Vec<Bytes>> {
        let feed = |encoder: &mut dyn Write| pieces.iter().try_for_each(|piece| encoder.write_all(piece));
        let compressed = match self {
            Self::None => return Ok(pieces),
            Self::Gzip => {
                // Higher levels take several times as long for a few percent.
                let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::new(2));
                feed(&mut encoder)?;
                encoder.finish()?
            }
            Self::Zstd => {
                let mut encoder = zstd::Encoder::new(Vec::new(), zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.set_pledged_src_size(Some(pieces.iter().map(|piece| piece.len() as u64).sum()))?;
                encoder.include_checksum(true)?;
                feed(&mut encoder)?;
                encoder.finish()?
            }
        };
        Ok(vec![compressed.into()])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_holds_whatever_size_a_file_claims() {
        for compression in [Compression::Gzip, Compression::Zstd] {
            let part = |size: usize| compression.compress(vec![vec![b'x'; size].into()]).unwrap().concat();
            // Each format claims the size of one part only.
            let file = Bytes::from([part(10), part(5_000), part(10)].concat());
            assert_eq!(Compression::of(&file), compression);
            assert_eq!(compression.decompress(&file, 5_020).unwrap().unwrap().len(), 5_020);
            assert_eq!(compression.decompress(&file, 5_019).unwrap(), None);
            assert!(compression.decompress(&file.slice(..file.len() - 5), 9_000).is_err());
        }
    }
}
