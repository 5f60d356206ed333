//! The user's editor: finding it, and running it until it is closed.

use std::io::{self, IsTerminal};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use suture_engine::Environment;

use crate::app::failure::{Failure, Result};
use crate::app::signals;
use crate::ui::Ui;

/// Editors that hand the file to a window and return, with the flags that make them wait. The first is the one we add.
const WINDOWED: &[(&[&str], &[&str])] = &[
    (&["code", "code-insiders", "code-oss", "codium", "vscodium", "cursor", "windsurf"], &["--wait", "-w"]),
    (&["subl", "sublime_text", "zed", "zeditor", "atom", "pulsar", "mate", "bbedit", "gedit"], &["--wait", "-w"]),
    (&["idea", "goland", "pycharm", "webstorm", "rider", "rustrover"], &["--wait"]),
    (&["kate"], &["--block", "-b"]),
    (&["gvim", "mvim"], &["-f", "--nofork"]),
    (&["open"], &["-W", "--wait-apps"]),
];

const VIMS: &[&str] = &["vim", "nvim", "gvim", "mvim", "vimx"];
/// Besides those, these take `+LINE`, and stay until they are closed.
const IN_TERMINAL: &[&str] = &["vi", "nano", "pico", "emacs", "micro", "kak", "hx"];

/// No swap, history, undo or backup file, any of which could be outside the private folder.
const VIM_WITHOUT_TRACES: [&str; 5] =
    ["-n", "-i", "NONE", "-c", "setglobal noundofile | set noundofile nobackup nowritebackup"];

/// Nobody opens and closes a window faster.
const AT_ONCE: Duration = Duration::from_millis(1500);

pub struct Editor {
    program: String,
    arguments: Vec<String>,
    /// Without folder or extension. If that is a link, such as `editor`, and we know its target, the target's.
    name: String,
}

impl Editor {
    /// Without a terminal there is no default, since that would wait for keys for ever.
    pub fn find(flag: Option<&str>, environment: &Environment, ui: Ui) -> Result<Self> {
        let named = flag.or_else(|| environment.get("VISUAL")).or_else(|| environment.get("EDITOR"));
        let Some(line) = named.or_else(|| ui.is_interactive().then(platform::usual_editor)) else {
            return Err(Failure::usage("there is no terminal for an editor, and none is named")
                .hint("name a program that changes the file that it is given, with --editor or $EDITOR"));
        };
        Self::parse(line, environment)
    }

    fn parse(line: &str, environment: &Environment) -> Result<Self> {
        // A path with spaces or backslashes is often given without quotes.
        let is_path = Path::new(line).is_absolute() && Path::new(line).is_file();
        let mut words = if is_path { Some(vec![line.to_owned()]) } else { shlex::split(line) }.into_iter().flatten();
        let program = words
            .next()
            .ok_or_else(|| Failure::usage(format!("the editor {line:?} is empty, or has an open quote")))?;
        let mut arguments: Vec<String> = words.collect();
        let name = real_name(&program, environment);
        let flags = WINDOWED.iter().find(|(names, _)| names.contains(&name.as_str())).map(|(_, flags)| *flags);
        if let Some(flags) = flags.filter(|flags| !arguments.iter().any(|given| flags.contains(&given.as_str()))) {
            arguments.insert(0, flags[0].to_owned());
        }
        Ok(Self { program, arguments, name })
    }

    /// Runs it on `file`. Returns whether it came back so soon that the file may still be open in a window.
    pub fn run(&self, file: &Path, line: Option<usize>, is_secret: bool, ui: Ui) -> Result<bool> {
        let is_vim = VIMS.contains(&self.name.as_str());
        let is_in_terminal = is_vim || IN_TERMINAL.contains(&self.name.as_str());
        let mut command = Command::new(&self.program);
        command.args(&self.arguments);
        command.args(VIM_WITHOUT_TRACES.iter().filter(|_| is_vim && is_secret));
        command.args(line.filter(|_| is_in_terminal).map(|line| format!("+{line}"))).arg(file);
        if !io::stdout().is_terminal() {
            // Standard output is for our result.
            command.stdout(io::stderr());
        }

        let cannot_run = |error| {
            Failure::io(format_args!("run the editor {}", self.program), error)
                .hint("name another with --editor or $EDITOR")
        };
        let _keyboard = io::stdin().is_terminal().then(signals::leave_keyboard_to_child);
        let start = Instant::now();
        let status = signals::stopping_child(ui, &mut command, signals::Stop::Terminate, |mut child| child.wait());
        let status = status.map_err(cannot_run)?;
        if !status.success() {
            return Err(Failure::new(format!("the editor {} failed ({status})", self.program)));
        }
        Ok(!is_in_terminal && start.elapsed() < AT_ONCE)
    }
}

fn real_name(program: &str, environment: &Environment) -> String {
    let stem = |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let folders = std::env::split_paths(environment.raw("PATH").unwrap_or_default());
    let target = || folders.filter_map(|folder| folder.join(program).canonicalize().ok()).next();
    let name = stem(program.as_ref());
    // Which of its names vim is started by decides whether it opens a window.
    let is_alias = ["editor", "vi"].contains(&name.as_str());
    is_alias
        .then(target)
        .flatten()
        .map(|path| stem(&path))
        .filter(|real| VIMS.contains(&&**real) || IN_TERMINAL.contains(&&**real))
        .unwrap_or(name)
}

#[cfg(unix)]
mod platform {
    /// Debian and its kin let the administrator choose.
    pub fn usual_editor() -> &'static str {
        if std::path::Path::new("/usr/bin/editor").exists() { "/usr/bin/editor" } else { "vi" }
    }
}

#[cfg(not(unix))]
mod platform {
    pub fn usual_editor() -> &'static str {
        "notepad"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_is_waited_for() {
        let words = |line: &str| {
            Editor::parse(line, &Environment::new("/"))
                .map(|editor| [vec![editor.program], editor.arguments].concat().join("|"))
        };
        assert_eq!(words("code -n").unwrap(), "code|--wait|-n");
        assert_eq!(words("'/opt/My Editor/subl' -w").unwrap(), "/opt/My Editor/subl|-w");
        assert_eq!(words("gvim").unwrap(), "gvim|-f");
        assert_eq!(words(r#"vim -c "set ft=json""#).unwrap(), "vim|-c|set ft=json");
        assert!(words("vim 'open").is_err() && words(" ").is_err());
    }
}
