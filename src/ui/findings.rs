//! How a finding is shown.

use std::io::{self, Write};

use suture_engine::verify::Finding;

use super::hints::findings::message;
use super::{Palette, Tone, safe_lines};

pub fn headline(out: &mut dyn Write, palette: Palette, finding: &Finding) -> io::Result<()> {
    let (tone, severity) = if finding.is_error() { (Tone::Bad, "error") } else { (Tone::Warning, "warning") };
    write!(out, "{} ", palette.paint(tone, &format!("{severity}[{}]:", finding.code)))?;
    writeln!(out, "{}", safe_lines(&message(finding)))
}
