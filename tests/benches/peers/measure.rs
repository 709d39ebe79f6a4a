//! Times a command and takes its peak memory.

use std::fmt;
use std::io::Read;
use std::process::{Command, Stdio};
use std::time::Instant;

#[derive(Clone, Default)]
pub(crate) struct Usage {
    pub(crate) seconds: f64,
    /// Peak resident bytes, mapped pages included.
    pub(crate) peak: f64,
    /// The start of what it printed.
    pub(crate) printed: String,
}

/// Runs a command once. Its output goes through a pipe, so that all of it is written.
#[allow(clippy::zombie_processes, reason = "wait4 reaps it")]
pub(crate) fn once(command: &mut Command) -> Usage {
    let start = Instant::now();
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let (mut out, mut printed) = (child.stdout.take().unwrap(), Vec::new());
    out.by_ref().take(200).read_to_end(&mut printed).unwrap();
    let mut rest = vec![0; 1 << 16];
    while out.read(&mut rest).unwrap() > 0 {}
    let mut status = 0;
    // SAFETY: the child is ours, and zero is a valid `rusage`.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::wait4(child.id().cast_signed(), &mut status, 0, &mut usage);
        usage
    };
    let seconds = start.elapsed().as_secs_f64();
    assert_eq!(status, 0, "{command:?} failed");
    let printed = String::from_utf8_lossy(&printed).trim().to_owned();
    Usage { seconds, peak: usage.ru_maxrss as f64 * 1024.0, printed }
}

/// Runs the commands in turn, `rounds` times, and returns each one's run with the least `cost`.
pub(crate) fn best_by<const N: usize>(
    rounds: usize,
    mut commands: [Command; N],
    mut before: impl FnMut(),
    cost: impl Fn(&Usage) -> f64,
) -> [Usage; N] {
    let mut runs: [Vec<Usage>; N] = std::array::from_fn(|_| Vec::new());
    for _ in 0..rounds {
        for (command, runs) in commands.iter_mut().zip(&mut runs) {
            before();
            runs.push(once(command));
        }
    }
    runs.map(|runs| runs.into_iter().min_by(|a, b| cost(a).total_cmp(&cost(b))).unwrap())
}

/// Each command's fastest run.
pub(crate) fn fastest<const N: usize>(rounds: usize, commands: [Command; N]) -> [Usage; N] {
    best_by(rounds, commands, || (), |usage| usage.seconds)
}

/// Each command's mean time, where a round runs each as often as its number says.
pub(crate) fn mean<const N: usize>(
    rounds: usize,
    mut commands: [(usize, Command); N],
    mut before: impl FnMut(),
) -> [Usage; N] {
    let mut means: [Usage; N] = std::array::from_fn(|_| Usage::default());
    for _ in 0..rounds {
        for ((repeats, command), mean) in commands.iter_mut().zip(&mut means) {
            for _ in 0..*repeats {
                before();
                let usage = once(command);
                mean.seconds += usage.seconds / (rounds * *repeats) as f64;
                mean.peak = mean.peak.max(usage.peak);
            }
        }
    }
    means
}

/// The two times whose ratio is the median.
pub(crate) fn median_pair(times: &mut [[f64; 2]]) -> [f64; 2] {
    times.sort_by(|a, b| f64::total_cmp(&(a[0] / a[1]), &(b[0] / b[1])));
    times[times.len() / 2]
}

impl Usage {
    /// The number at this position in what it printed.
    pub(crate) fn number(&self, position: usize) -> f64 {
        self.printed.split_whitespace().nth(position).unwrap().parse().unwrap()
    }
}

pub(crate) struct Time(pub(crate) f64);

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            seconds @ 1.0.. => write!(f, "{seconds:.2} s"),
            seconds @ 1e-4.. => write!(f, "{:.2} ms", seconds * 1e3),
            seconds => write!(f, "{:.3} µs", seconds * 1e6),
        }
    }
}

pub(crate) fn megabytes(bytes: f64) -> String {
    format!("{:.1} MB", bytes / 1e6)
}
