//! The proof notes name only tests, files and functions that exist.

use std::fs;
use std::path::{Path, PathBuf};

struct Note {
    name: String,
    text: String,
}

impl Note {
    fn tests(&self) -> impl Iterator<Item = &str> {
        self.text.lines().filter_map(|line| line.strip_prefix("Tests: ")).flat_map(quoted)
    }
}

fn quoted(line: &str) -> impl Iterator<Item = &str> {
    line.split('`').skip(1).step_by(2)
}

fn is_source_path(text: &str) -> bool {
    text.starts_with("src/") || text.starts_with("tests/")
}

fn files_under(directory: &Path, extension: &str) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for path in fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            files.extend(files_under(&path, extension));
        } else if path.extension().is_some_and(|found| found == extension) {
            files.push(path);
        }
    }
    files
}

fn notes() -> Vec<Note> {
    let read = |path: PathBuf| Note {
        name: path.file_name().unwrap().to_string_lossy().into(),
        text: fs::read_to_string(&path).unwrap(),
    };
    let notes: Vec<Note> = files_under(Path::new("proofs-notes"), "md").into_iter().map(read).collect();
    assert!(notes.len() > 1, "there are no notes to check");
    notes
}

fn defines(source: &str, function: &str) -> bool {
    ['(', '<'].iter().any(|opening| source.contains(&format!("fn {function}{opening}")))
}

#[test]
fn every_note_names_a_test() {
    for note in notes().iter().filter(|note| note.name != "README.md") {
        assert!(note.tests().next().is_some(), "{} names no test", note.name);
    }
}

#[test]
fn every_test_named_in_a_note_exists() {
    let files = ["src", "tests"].into_iter().flat_map(|directory| files_under(Path::new(directory), "rs"));
    let source: String = files.map(|path| fs::read_to_string(path).unwrap()).collect();
    let mut missing = Vec::new();
    for note in notes() {
        missing
            .extend(note.tests().filter(|test| !defines(&source, test)).map(|test| format!("{}: {test}", note.name)));
    }
    assert!(missing.is_empty(), "no such tests: {missing:#?}");
}

/// On a line that starts with "Code: ", each name is a function of the file before it.
#[test]
fn every_file_and_function_named_in_a_note_exists() {
    let mut missing = Vec::new();
    for note in notes() {
        for line in note.text.lines() {
            let mut source = String::new();
            for name in quoted(line) {
                let exists = if is_source_path(name) {
                    source = fs::read_to_string(name).unwrap_or_default();
                    Path::new(name).exists()
                } else {
                    !line.starts_with("Code: ") || defines(&source, name)
                };
                if !exists {
                    missing.push(format!("{}: {name}", note.name));
                }
            }
        }
    }
    assert!(missing.is_empty(), "no such files or functions: {missing:#?}");
}
