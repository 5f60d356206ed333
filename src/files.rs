//! The files that users name on the command line.

use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Read, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use suture_engine::checkpoint::Limits;
use suture_engine::text;
use zeroize::Zeroizing;

use crate::failure::{Failure, Result};

pub fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

/// Whether it can be read again with the same result, unlike stdin or a pipe.
pub fn is_regular(path: &Path) -> bool {
    !is_stdin(path) && path.is_file()
}

/// A path for a message.
pub fn name(path: &Path) -> String {
    if is_stdin(path) { "standard input".to_owned() } else { path.display().to_string() }
}

/// All of a file, or of stdin for `-`. It may hold secrets' values, so it is overwritten when dropped.
pub fn read(path: &Path, limits: &Limits) -> Result<Bytes> {
    let failed = |error| Failure::io(format_args!("read {}", name(path)), error);
    let within_limit = |size: u64| limits.check_size(size).map_err(|error| Failure::from(error).within(name(path)));
    let mut bytes = Zeroizing::new(Vec::new());
    let source: Box<dyn Read> = if is_stdin(path) {
        // A second read would find nothing, and could pass for an empty value.
        static IS_TAKEN: AtomicBool = AtomicBool::new(false);
        if IS_TAKEN.swap(true, Ordering::Relaxed) {
            return Err(Failure::usage("standard input can be read only once").hint("put one of the two in a file"));
        }
        if io::stdin().is_terminal() {
            let _ = writeln!(io::stderr(), "Reading standard input; end it with Ctrl-D.");
        }
        Box::new(io::stdin())
    } else {
        let file = File::open(path).map_err(failed)?;
        let size = file.metadata().map_err(failed)?.len();
        within_limit(size)?;
        bytes.try_reserve_exact(size as usize + 1).map_err(|error| failed(error.into()))?;
        Box::new(file)
    };
    source.take(limits.max_size.saturating_add(1)).read_to_end(&mut bytes).map_err(failed)?;
    within_limit(bytes.len() as u64)?;
    Ok(Bytes::from_owner(bytes))
}

/// As [`read`], in any encoding that people save text in.
pub fn read_text(path: &Path, limits: &Limits) -> Result<Zeroizing<String>> {
    text::decode(read(path, limits)?).map(Zeroizing::new).map_err(|error| Failure::from(error).within(name(path)))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Readers {
    /// As the file was, or as the umask has it.
    Usual,
    /// Mode 0600, for a file that holds plaintext.
    OwnerOnly,
}

/// Replaces a file atomically, so that a failure leaves the old one. A device or a pipe is simply written to.
pub fn write(path: &Path, readers: Readers, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let fill = |file: &File| {
        let mut out = BufWriter::with_capacity(256 << 10, file);
        content(&mut out).and_then(|()| out.flush())
    };
    let replace = || {
        let old = fs::metadata(path).ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return fill(&File::options().write(true).open(path)?);
        }
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let (mut builder, folder) = (tempfile::Builder::new(), path.parent().unwrap_or(&path));
        let file = match (readers, old) {
            (Readers::OwnerOnly, _) => builder.tempfile_in(folder)?,
            (Readers::Usual, Some(old)) => builder.permissions(old.permissions()).tempfile_in(folder)?,
            (Readers::Usual, None) => builder.make_in(folder, |path| File::create_new(path))?,
        };
        fill(file.as_file())?;
        file.as_file().sync_all()?;
        file.persist(&path).map(drop).map_err(|error| error.error)
    };
    replace().map_err(|error| Failure::io(format_args!("write {}", path.display()), error))
}
