//! The manual's snippets. Those in Rust that are whole programs are doctests of `dlaf-tests`.

use std::fs;
use std::path::PathBuf;

use crate::*;

fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let paths = docs
        .filter(|path| path.extension().unwrap() == "md")
        .chain([repository().join("README.md")]);
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

/// The fenced blocks of a kind, each with the text before it.
fn blocks<'t>(page: &'t str, kind: &str) -> Vec<(&'t str, &'t str)> {
    let pieces: Vec<_> = page.split("```").collect();
    let block = |pair: &[&'t str]| Some((pair[0], pair[1].strip_prefix(kind)?.strip_prefix('\n')?));
    pieces.chunks_exact(2).filter_map(block).collect()
}

fn links(text: &str) -> impl Iterator<Item = &str> {
    text.split("](").skip(1).map(|rest| rest.split_once(')').unwrap().0)
}

#[test]
fn the_sessions_print_what_they_show_but_for_a_miniapps_figures() {
    let outline = |text: &str| {
        if !text.contains(" MC\n") {
            return text.trim_end().to_owned();
        }
        let letters = |word: &str| word.replace(|letter: char| !letter.is_alphabetic(), "");
        // An exponent comes and goes with the figure.
        let words =
            text.split_whitespace().map(letters).filter(|word| !["", "e"].contains(&&**word));
        words.collect::<Vec<_>>().join(" ")
    };
    let mut commands = 0;
    for (path, page) in pages() {
        let folder = tempfile::tempdir().unwrap();
        for (_, session) in blocks(&page, "console") {
            for step in format!("\n{}", session.replace("\\\n", "")).split("\n$ ").skip(1) {
                let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
                let printed = shell(command, folder.path()).0;
                assert_eq!(
                    outline(&printed),
                    outline(shown),
                    "{}: {command}\n{printed}",
                    path.display()
                );
                commands += 1;
            }
        }
    }
    assert!(commands >= 7, "{commands}");
}

#[test]
fn an_excerpt_stands_in_the_file_that_is_linked_before_it() {
    let unindented = |text: &str| text.lines().map(str::trim).collect::<Vec<_>>().join("\n");
    let mut excerpts = 0;
    for (path, page) in pages() {
        for (before, excerpt) in blocks(&page, "rust,ignore") {
            let source =
                fs::read_to_string(path.with_file_name(links(before).last().unwrap())).unwrap();
            assert!(
                unindented(&source).contains(&unindented(excerpt)),
                "{}:\n{excerpt}",
                path.display()
            );
            excerpts += 1;
        }
        let doctests = fs::read_to_string(repository().join("tests/src/lib.rs")).unwrap();
        let name = path.file_name().unwrap().to_str().unwrap();
        assert!(
            blocks(&page, "rust").is_empty() || doctests.contains(name),
            "{name} is no doctest"
        );
    }
    assert!(excerpts >= 5, "{excerpts}");
}

/// These install, build, or need a cluster or a long time.
#[test]
fn other_commands_parse_and_name_scripts_that_exist() {
    let folder = tempfile::tempdir().unwrap();
    for (path, page) in pages() {
        for (_, commands) in blocks(&page, "sh") {
            fs::write(folder.path().join("commands"), commands).unwrap();
            shell("bash -n commands", folder.path());
        }
        let words = page.split(|letter: char| letter.is_whitespace() || "`()".contains(letter));
        for script in words.filter(|word| word.starts_with("scripts/")) {
            assert!(repository().join(script).exists(), "{}: {script}", path.display());
        }
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    for (path, page) in pages() {
        let prose: String = page.split("```").step_by(2).collect();
        for link in links(&prose).filter(|link| !link.starts_with("https:")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_anchor = |line: &str| {
                let title = line.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
                line.starts_with('#')
                    && title.replace(|c: char| !c.is_alphanumeric() && c != '-', "") == anchor
            };
            let found = match anchor {
                "" => target.exists(),
                _ => fs::read_to_string(&target).is_ok_and(|text| text.lines().any(has_anchor)),
            };
            assert!(found, "{}: {link}", path.display());
        }
    }
}
