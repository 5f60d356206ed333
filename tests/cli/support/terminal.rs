//! A command on a pseudo-terminal, as a person would use it.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;

use nix::sys::termios::{LocalFlags, tcgetattr};
use nix::sys::wait::WaitStatus;
use rexpect::process::PtyProcess;

use super::{Outcome, PATIENCE, Run, wait_until};

const HANG_UP_MILLISECONDS: u64 = 1000;

/// A running command's keyboard and screen. Text is matched without its colours and cursor movements.
pub struct Terminal {
    line: String,
    process: PtyProcess,
    keyboard: File,
    output: Receiver<Vec<u8>>,
    received: Vec<u8>,
    /// How much of the screen earlier expectations have used up.
    matched: usize,
}

impl Run {
    /// Starts the command on a terminal of 40 lines and 160 columns.
    pub fn terminal(self) -> Terminal {
        let inner = self.into_command();
        // rexpect's terminal has no size and no echo, and a real one has both.
        let mut command = Command::new("/bin/sh");
        command.args(["-c", r#"stty echo rows 40 cols 160 && exec "$0" "$@""#]);
        command.arg(inner.get_program()).args(inner.get_args()).current_dir(inner.get_current_dir().unwrap());
        command.env_clear().env("TERM", "xterm-256color");
        command.envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))));

        let mut process = PtyProcess::new(command).unwrap();
        process.set_kill_timeout(Some(HANG_UP_MILLISECONDS));
        let mut screen = process.get_file_handle().unwrap();
        let (sender, output) = mpsc::channel();
        thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = screen.read(&mut buffer)
                && sender.send(buffer[..length].to_vec()).is_ok()
            {}
        });
        let line = format!("{:?} on a terminal", inner.get_args().collect::<Vec<_>>());
        Terminal { line, keyboard: process.get_file_handle().unwrap(), process, output, received: vec![], matched: 0 }
    }
}

impl Terminal {
    pub const DOWN: &str = "\x1B[B";
    pub const ENTER: &str = "\r";
    pub const ESCAPE: &str = "\x1B";
    pub const INTERRUPT: &str = "\x03";

    /// Waits for text that comes after what was last expected.
    #[track_caller]
    pub fn expect(&mut self, text: &str) -> &mut Self {
        loop {
            let screen = self.screen();
            if let Some(offset) = screen.get(self.matched..).and_then(|rest| rest.find(text)) {
                self.matched += offset + text.len();
                return self;
            }
            assert!(self.receive(), "{} ended without saying {text:?}\n{screen}", self.line);
        }
    }

    pub fn send(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn send_line(&mut self, line: &str) -> &mut Self {
        self.send(line).send(Self::ENTER)
    }

    /// Answers a prompt that hides its input. Such a prompt discards whatever is typed before it is ready.
    #[track_caller]
    pub fn send_hidden(&mut self, line: &str) -> &mut Self {
        self.send_hidden_key(line).send(Self::ENTER)
    }

    /// Types once the command reads single keys. Before that, the terminal itself would act on Ctrl-C.
    #[track_caller]
    pub fn send_hidden_key(&mut self, keys: &str) -> &mut Self {
        wait_until("echo is off", || !tcgetattr(&self.keyboard).unwrap().local_flags.contains(LocalFlags::ECHO));
        self.send(keys)
    }

    /// Waits for the end. All that was on the screen is the outcome's `stdout`.
    #[track_caller]
    pub fn finish(&mut self) -> Outcome {
        while self.receive() {}
        let status = match self.process.wait().unwrap() {
            WaitStatus::Exited(_, code) => code << 8,
            WaitStatus::Signaled(_, signal, _) => signal as i32,
            other => panic!("{} is {other:?}", self.line),
        };
        Outcome::new(self.line.clone(), ExitStatus::from_raw(status), self.screen(), String::new())
    }

    /// All that was received so far, escape sequences included.
    pub fn raw(&self) -> String {
        String::from_utf8_lossy(&self.received).into_owned()
    }

    fn screen(&self) -> String {
        anstream::adapter::strip_str(&self.raw()).to_string().replace('\r', "")
    }

    /// False once the terminal has closed.
    #[track_caller]
    fn receive(&mut self) -> bool {
        match self.output.recv_timeout(PATIENCE) {
            Ok(bytes) => self.received.extend(bytes),
            Err(RecvTimeoutError::Disconnected) => return false,
            Err(RecvTimeoutError::Timeout) => panic!("{} hung\n{}", self.line, self.screen()),
        }
        true
    }
}
