//! The HTML report. The browser test needs Chromium: `cargo test --test suite -- --ignored`.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::Folder;

/// Markup, in a word too long for a phone.
const HOSTILE: &str =
    "</title></svg><img/src=x><script>alert(1)</script>&amp;_and_then_a_long_name_that_goes_on_and_on_and_on";

/// Three reports whose column names and labels are all hostile, with the titles of their figures.
fn reports() -> (Folder, [(&'static str, Vec<&'static str>); 3]) {
    let folder = Folder::with(&["data/penguins.csv"]);
    let text = folder.read("penguins.csv").replace("Adelie", HOSTILE).replace("bill_length_mm", HOSTILE);
    folder.write("data.csv", text.replace("species", &format!("{HOSTILE}2")));
    let flags = "--missing drop --drop island,bill_depth_mm,sex,year,flipper_length_mm";
    folder
        .run(&format!("tune data.csv -o classes {flags} --target {HOSTILE}2 --criterion cv --report boundary.html"))
        .ok();
    folder.run(&format!("tune data.csv -o curve {flags},{HOSTILE}2 --target {HOSTILE} --kernel cubic-spline --loss squared --report curve.html")).ok();
    folder.run(&format!("fit data.csv -o amounts --missing drop --target {HOSTILE}")).ok();
    folder.run("diagnose amounts data.csv --report plain.html").ok();
    let with = |first: &[&'static str]| {
        [first, &["Residuals", "Leverages", "The map S̃", "Derivatives", "Most influential rows"]].concat()
    };
    let (df, fitted) = ("Criterion against df", "Fitted against observed");
    let titles = [
        ("boundary.html", with(&[df, "Criterion over the grid", "The fitted boundary", fitted, "Margins"])),
        ("curve.html", with(&[df, "Criterion against C", "The fitted curve", fitted])),
        ("plain.html", with(&[fitted])),
    ];
    (folder, titles)
}

#[test]
fn a_report_has_its_figures_and_nothing_from_outside() {
    let (folder, reports) = reports();
    for (name, titles) in reports {
        let page = folder.read(name);
        assert_eq!(page.split("<h3>").skip(1).map(|rest| rest.split('<').next().unwrap()).collect::<Vec<_>>(), titles);
        assert!(page.contains("&lt;script&gt;alert(1)&lt;/script&gt;&amp;amp;"));
        assert!(
            ["<script", "<img", "<link", "http:", "https:", "url(", "NaN", "inf\""]
                .iter()
                .all(|word| !page.contains(word)),
            "{name}"
        );
    }
}

/// Shows the page in a frame of the given width, and writes what it measures into its own body.
const HARNESS: &str = r#"<body><script>
const frame = Object.assign(document.createElement("iframe"), { srcdoc: PAGE, width: WIDTH, height: 9000 });
frame.onload = () => {
    const page = frame.contentDocument, all = (selector) => [...page.querySelectorAll(selector)];
    const isOutside = (text) => {
        const [own, frame] = [text, text.closest("svg")].map((element) => element.getBoundingClientRect());
        return own.left < frame.left - 2 || own.right > frame.right + 2 || own.top < frame.top - 2 || own.bottom > frame.bottom + 2;
    };
    document.body.textContent = JSON.stringify({
        overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
        injected: all("script, img").length,
        shows_text: page.querySelector("h1").textContent.includes(HOSTILE),
        clipped_labels: all("svg text").filter(isOutside).length,
        empty_plots: all("svg").filter((svg) => !svg.querySelector("circle")).length,
        narrow_plots: all("svg").filter((svg) => svg.getBoundingClientRect().width < 320).length,
        columns: new Set(all("svg").map((svg) => Math.round(svg.getBoundingClientRect().left))).size,
    });
};
document.body.append(frame);
</script>"#;

#[test]
#[ignore = "needs chromium on the PATH"]
fn a_report_fits_a_desktop_and_a_phone_in_a_browser() {
    let (folder, reports) = reports();
    let is_root = Command::new("id").arg("-u").output().is_ok_and(|output| output.stdout == b"0\n");
    let in_script = |text: &str| json!(text).to_string().replace('<', "\\u003c");
    for ((name, _), (width, columns)) in reports.iter().flat_map(|report| [(report, (1280, 3)), (report, (375, 1))]) {
        let harness = HARNESS.replace("WIDTH", &width.to_string()).replace("HOSTILE", &in_script(HOSTILE));
        folder.write(
            "harness.html",
            "<meta charset=utf-8>".to_owned() + &harness.replace("PAGE", &in_script(&folder.read(name))),
        );
        let output = Command::new("chromium")
            .args([
                "--headless",
                "--disable-gpu",
                "--no-first-run",
                "--disable-background-networking",
                "--disable-component-update",
            ])
            .args(["--disable-quic", "--disable-sync", "--virtual-time-budget=5000", "--dump-dom"])
            .args(is_root.then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", folder.path("profile").display()))
            .arg(folder.path("harness.html"))
            .output()
            .unwrap();
        let dom = String::from_utf8(output.stdout).unwrap();
        let found: Value =
            serde_json::from_str(dom.split("<body>").nth(1).unwrap().split("</body>").next().unwrap()).unwrap();
        let expected = json!({
            "overflow": 0, "injected": 0, "shows_text": true, "clipped_labels": 0, "empty_plots": 0, "narrow_plots": 0, "columns": columns,
        });
        assert_eq!(found, expected, "{name} at {width} pixels");
    }
}
