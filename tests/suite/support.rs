//! Seeded data, and a way to run the command.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::atomic::{AtomicUsize, Ordering};

use representer::loss::{Loss, Mapped, SharedLoss, Task, constructed_map};
use representer::{Features, Interval, Model};
use serde_json::Value;

/// A linear congruential generator: the same numbers everywhere.
pub struct Random(pub u64);

impl Random {
    pub fn uniform(&mut self) -> f64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 11) as f64 / (1_u64 << 53) as f64
    }

    /// Nearly Gaussian, with variance 1.
    pub fn noise(&mut self) -> f64 {
        (0..12).map(|_| self.uniform()).sum::<f64>() - 6.0
    }
}

/// A noisy, curved function of the first and last feature, or its sign.
pub fn wavy(task: Task, rows: usize, columns: usize, seed: u64) -> (Features, Vec<f64>) {
    let mut random = Random(seed);
    let x = Features::dense((0..rows * columns).map(|_| random.noise()).collect::<Vec<_>>(), columns).unwrap();
    let y = x.rows().map(|row| (2.0 * row.get(0)).sin() + 0.3 * row.get(columns - 1) + 0.5 * random.noise());
    let y = y.map(|y| if task == Task::Classification { y.signum() } else { y }).collect();
    (x, y)
}

/// A built-in loss with every shortcut hidden, which counts how often its map is taken.
#[derive(Debug)]
pub struct Bare {
    loss: SharedLoss,
    pub maps: AtomicUsize,
}

impl Bare {
    pub fn new(loss: SharedLoss) -> Self {
        Self { loss, maps: AtomicUsize::new(0) }
    }
}

impl Loss for Bare {
    fn task(&self) -> Task {
        self.loss.task()
    }

    fn value(&self, u: f64) -> f64 {
        self.loss.value(u)
    }

    fn derivatives(&self, u: f64) -> Interval {
        self.loss.derivatives(u)
    }

    fn knots(&self) -> Vec<f64> {
        self.loss.knots()
    }

    fn conjugate(&self, t: f64) -> f64 {
        self.loss.conjugate(t)
    }

    fn map(&self, v: f64, rho: f64, c: f64) -> Mapped {
        self.maps.fetch_add(1, Ordering::Relaxed);
        constructed_map(self, v, rho, c)
    }
}

/// A scratch folder to run the command in.
pub struct Folder(tempfile::TempDir);

pub struct Run {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
    }
}

impl Run {
    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.status, 0, "{}", self.err);
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap()
    }

    /// One column of the CSV on the standard output.
    pub fn column(&self, name: &str) -> Vec<String> {
        let mut reader = csv::Reader::from_reader(self.out.as_bytes());
        let column = reader.headers().unwrap().iter().position(|header| header == name).unwrap();
        reader.records().map(|record| record.unwrap()[column].to_owned()).collect()
    }

    pub fn numbers(&self, name: &str) -> Vec<f64> {
        self.column(name).iter().map(|cell| cell.parse().unwrap()).collect()
    }

    /// The message of a run that refused its input.
    #[track_caller]
    pub fn refusal(&self) -> &str {
        assert_eq!((self.status, self.out.as_str()), (2, ""), "{}", self.err);
        self.err.lines().find(|line| line.starts_with("error")).unwrap()
    }
}

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// Starts with copies of these files of the project.
    pub fn with(files: &[&str]) -> Self {
        let folder = Self::new();
        for file in files {
            folder.write(Path::new(file).file_name().unwrap().to_str().unwrap(), std::fs::read(file).unwrap());
        }
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, line: &str) -> Command {
        self.program(env!("CARGO_BIN_EXE_representer"), line)
    }

    /// Words in single quotes stay together.
    pub fn program(&self, program: &str, line: &str) -> Command {
        let mut command = Command::new(program);
        for (k, piece) in line.split('\'').enumerate() {
            command.args(if k % 2 == 1 { vec![piece] } else { piece.split_whitespace().collect() });
        }
        command.current_dir(&self.0);
        command
    }

    /// Runs a shell script in which `$0` is the command.
    pub fn shell(&self, script: &str) -> Output {
        self.program("sh", "-c").args([script, env!("CARGO_BIN_EXE_representer")]).output().unwrap()
    }

    pub fn run(&self, line: &str) -> Run {
        self.command(line).output().unwrap().into()
    }
}

/// How many random problems a property is tried on. `REPRESENTER_PROBLEMS` sets it.
pub fn problem_count() -> u32 {
    std::env::var("REPRESENTER_PROBLEMS").map_or(2000, |count| count.parse().unwrap())
}

/// `a` for each of `rows` training rows, and `b`, of a model with one machine.
pub fn coefficients(model: &Model, rows: usize) -> (Vec<f64>, Vec<f64>) {
    let (machine, mut a) = (&model.machines()[0], vec![0.0; rows]);
    machine.terms().for_each(|(j, value)| a[model.support_rows()[j]] = value);
    (a, machine.bias().to_vec())
}
