//! What this host can tell about one of its processes.

use jiff::SignedDuration;

#[cfg_attr(not(unix), expect(dead_code, reason = "only Unix hosts tell"))]
pub(super) enum Process {
    Running { age: SignedDuration },
    Gone,
}

/// `None` if this host does not say.
#[cfg(target_os = "linux")]
pub(super) fn find(pid: u32) -> Option<Process> {
    /// The unit of times in `/proc`, whatever the kernel's own tick is.
    const TICKS_PER_SECOND: f64 = 100.0;

    let Ok(stat) = std::fs::read(format!("/proc/{pid}/stat")) else {
        // Where other users' processes are hidden, so is the first one.
        return std::fs::read("/proc/1/stat").is_ok().then_some(Process::Gone);
    };
    // The fields follow the program's name, which is in brackets and may hold anything.
    let stat = String::from_utf8_lossy(&stat);
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    if matches!(fields.next()?, "Z" | "X") {
        return Some(Process::Gone);
    }
    let started: f64 = fields.nth(18)?.parse().ok()?;
    let uptime: f64 = std::fs::read_to_string("/proc/uptime").ok()?.split_whitespace().next()?.parse().ok()?;
    Some(Process::Running { age: SignedDuration::try_from_secs_f64(uptime - started / TICKS_PER_SECOND).ok()? })
}

#[cfg(all(unix, not(target_os = "linux")))]
pub(super) fn find(pid: u32) -> Option<Process> {
    let ps =
        std::process::Command::new("/bin/ps").args(["-o", "stat=", "-o", "etime=", "-p"]).arg(pid.to_string()).output();
    let ps = ps.ok().filter(|ps| ps.stderr.is_empty())?;
    let line = String::from_utf8_lossy(&ps.stdout);
    let mut fields = line.split_whitespace();
    if fields.next().is_none_or(|state| state.starts_with('Z')) {
        return Some(Process::Gone);
    }
    // The age is written [[DAYS-]HOURS:]MINUTES:SECONDS.
    let parts = fields.next()?.rsplit(['-', ':']).zip([1, 60, 3_600, 86_400]);
    let seconds = parts.map(|(part, unit)| Some(part.parse::<i64>().ok()? * unit)).sum::<Option<i64>>()?;
    Some(Process::Running { age: SignedDuration::from_secs(seconds) })
}

#[cfg(not(unix))]
pub(super) fn find(_: u32) -> Option<Process> {
    None
}
