//! The files that users name on the command line.

use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;

use bytes::Bytes;
use suture_engine::base::text;
use suture_engine::state::{Compression, Limits};
use suture_engine::storage::{Access, belongs_to_backend};
use suture_engine::store::Stack;
use tempfile::NamedTempFile;
use zeroize::Zeroizing;

use crate::app::context::Context;
use crate::app::failure::{Failure, Result};
use crate::app::signals;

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

/// Writes what a command produced where the user asked. A signal leaves no temporary file, which might hold secrets.
pub fn write_result(
    context: &Context,
    path: &Path,
    readers: Readers,
    content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let real = fs::canonicalize(path).ok();
    let mut is_backends =
        belongs_to_backend(path).map_err(cannot_write(path))? || Stack::owning(path, context.environment())?.is_some();
    if let Some(stack) = context.target()?.stack().filter(|_| real.is_some()) {
        let own =
            Compression::ALL.iter().filter_map(|variant| stack.storage().path_of(&stack.checkpoint_key(*variant)));
        is_backends |= own.map(|own| fs::canonicalize(own).ok()).any(|own| own == real);
    }
    if is_backends {
        return Err(Failure::new(format!(
            "{} is a backend's own file, and writing it could lose a stack",
            path.display()
        ))
        .aftermath("Nothing was written.")
        .hint("name a file outside `.pulumi`; `suture stack import` is what replaces a stack's state"));
    }
    if is_device(path) {
        return write(path, readers, content);
    }
    let (made, temporary) = mpsc::channel();
    let _cleanup = signals::on_signal(context.ui, move || drop(temporary.try_recv().map(fs::remove_file)));
    let replacement = signals::before_cleanup(|| {
        Replacement::of(path, readers).inspect(|replacement| drop(made.send(replacement.file.path().to_owned())))
    });
    replacement.and_then(|replacement| replacement.finish(content)).map_err(cannot_write(path))
}

/// Replaces a file atomically, so that a failure leaves the old one. A device or a pipe is simply written to.
pub fn write(path: &Path, readers: Readers, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let written = if is_device(path) {
        File::options().write(true).open(path).and_then(|device| fill(&device, content))
    } else {
        Replacement::of(path, readers).and_then(|replacement| replacement.finish(content))
    };
    written.map_err(cannot_write(path))
}

struct Replacement {
    file: NamedTempFile,
    destination: PathBuf,
}

impl Replacement {
    fn of(path: &Path, readers: Readers) -> io::Result<Self> {
        let destination = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let (builder, folder) = (tempfile::Builder::new(), destination.parent().unwrap_or(&destination));
        let file = match (readers, Access::of(&destination)?) {
            (Readers::OwnerOnly, _) => builder.tempfile_in(folder)?,
            (Readers::Usual, Some(old)) => builder.make_in(folder, |path| old.create(path))?,
            (Readers::Usual, None) => builder.make_in(folder, |path| File::create_new(path))?,
        };
        Ok(Self { file, destination })
    }

    fn finish(self, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        fill(self.file.as_file(), content)?;
        self.file.as_file().sync_all()?;
        self.file.persist(&self.destination).map(drop).map_err(|error| error.error)
    }
}

fn is_device(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| !file.is_file())
}

fn fill(file: &File, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(256 << 10, file);
    content(&mut out).and_then(|()| out.flush())
}

fn cannot_write(path: &Path) -> impl Fn(io::Error) -> Failure {
    move |error| Failure::io(format_args!("write {}", path.display()), error)
}
