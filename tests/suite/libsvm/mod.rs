//! Models that `svm-train` wrote, and models for `svm-predict`.
//!
//! Each check runs on stored models, and again on fresh ones under `cargo test -- --ignored`, which needs LIBSVM's
//! tools on the path. With `REPRESENTER_STORE=1` that run writes the stored files anew.

mod exporting;
mod reading;
mod verifying;

use representer::loss::Task;

use crate::support::{Folder, Random, Run, wavy};

#[derive(Clone, Copy, PartialEq)]
enum Tools {
    Stored,
    Real,
}

/// Makes each function a test on the stored files, and another that runs the real tools.
macro_rules! with_either_tools {
    ($($name:ident),*) => {$(
        mod $name {
            #[test]
            fn stored() {
                super::$name(super::Tools::Stored);
            }

            #[test]
            #[ignore = "needs LIBSVM's tools on the PATH"]
            fn real() {
                super::$name(super::Tools::Real);
            }
        }
    )*};
}
use with_either_tools;

fn tool(folder: &Folder, program: &str, line: &str) -> Run {
    Run::from(folder.program(program, line).output().unwrap()).ok()
}

impl Tools {
    /// Puts the file `name` in the folder: as `program` writes it now, or as it once did.
    fn make(self, folder: &Folder, name: &str, program: &str, line: &str) {
        let stored = format!("tests/data/libsvm/{name}");
        if self == Self::Stored {
            folder.write(name, std::fs::read(stored).unwrap());
            return;
        }
        tool(folder, program, &format!("{line} {name}"));
        if std::env::var_os("REPRESENTER_STORE").is_some() {
            std::fs::write(stored, folder.read(name)).unwrap();
        }
    }

    fn train(self, folder: &Folder, name: &str, data: &str, flags: &str) {
        self.make(folder, &format!("{name}.model"), "svm-train", &format!("-q {flags} {data}"));
    }
}

fn lines(rows: impl Iterator<Item = (f64, Vec<f64>)>) -> String {
    let entries = |row: &[f64]| row.iter().zip(1..).map(|(value, k)| format!(" {k}:{value}")).collect::<String>();
    rows.map(|(y, row)| format!("{y}{}\n", entries(&row))).collect()
}

/// Seeded rows with more than 8 digits, for training (`NAME`) and for prediction (`NAME.t`).
fn data() -> Folder {
    let folder = Folder::new();
    let rows = |count: usize, seed: u64| {
        // Rounded, so that they do not depend on the last digit of the system's sine.
        let (x, y) = wavy(Task::Regression, count, 3, seed);
        let row =
            |(row, y): (representer::Row, f64)| ((y * 1e4).round() / 1e4, row.entries().map(|entry| entry.1).collect());
        x.rows().zip(y).map(row).collect::<Vec<(f64, Vec<f64>)>>()
    };
    let mut train = rows(60, 1);
    // Equal rows, with equal and with conflicting targets.
    let copies: Vec<_> =
        train[..12].iter().enumerate().map(|(k, (y, row))| (if k % 2 == 0 { *y } else { -y }, row.clone())).collect();
    train.splice(30..30, copies);
    for (suffix, rows) in [("", train.clone()), (".t", rows(150, 2))] {
        let mut random = Random(3);
        let mut write = |name: &str, label: &mut dyn FnMut(f64, &mut Random) -> f64| {
            folder.write(
                &format!("{name}{suffix}"),
                lines(rows.iter().map(|(y, row)| (label(*y, &mut random), row.clone()))),
            );
        };
        write("amounts", &mut |y, _| y);
        write("signs", &mut |y, _| y.signum());
        write("flags", &mut |y, _| f64::from(y.signum() != train[0].0.signum()));
        write("classes", &mut |y, random| [7.0, -2.0, 30.0, 4.0][(2.0 + y + random.noise()).clamp(0.0, 3.0) as usize]);
        let distance = |x: &[f64], z: &[f64]| x.iter().zip(z).map(|(x, z)| (x - z) * (x - z)).sum::<f64>();
        let kernel_row = |(k, (y, x)): (usize, &(f64, Vec<f64>))| {
            let values = train.iter().map(|(_, z)| 1.0 / (1.0 + distance(x, z))).collect();
            lines([(y.signum(), values)].into_iter()).replacen(' ', &format!(" 0:{} ", k + 1), 1)
        };
        folder.write(&format!("matrix{suffix}"), rows.iter().enumerate().map(kernel_row).collect::<String>());
        folder.write(&format!("from-zero{suffix}"), folder.read(&format!("signs{suffix}")).replace(" 1:", " 0:"));
    }
    folder
}

/// A name, its data, and its flags.
const MODELS: [(&str, &str, &str); 9] = [
    ("rbf", "signs", "-c 2 -g 0.5"),
    ("zero-first", "flags", "-t 0 -c 0.5"),
    ("weighted", "signs", "-t 1 -d 2 -r 1 -g 0.25 -w1 2 -w-1 0.5 -w1 1.5"),
    ("classes", "classes", "-c 3 -w7 2 -g 1"),
    ("regression", "amounts", "-s 3 -c 2 -p 0.2"),
    ("linear-regression", "amounts", "-s 3 -t 0"),
    ("precomputed", "matrix", "-t 4 -c 3"),
    ("from-zero", "from-zero", "-g 0.5"),
    ("probabilities", "signs", "-b 1"),
];

/// Trains `NAME.model` to a tight tolerance.
fn train_tightly(tools: Tools, folder: &Folder, name: &str) -> (&'static str, &'static str) {
    let (_, data, flags) = MODELS.into_iter().find(|model| model.0 == name).unwrap();
    tools.train(folder, name, data, &format!("{flags} -e 1e-8"));
    (data, flags)
}

fn numbers(text: &str) -> Vec<f64> {
    text.lines().map(|line| line.parse().unwrap()).collect()
}
