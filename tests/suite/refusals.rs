//! Bad input ends with status 2 and a message that names the cause, and costs nothing.

use crate::support::Folder;

const GOOD: &str = "x,kind,y\n1,a,0.5\n2,b,1.5\n3,a,1.25\n";

#[test]
fn fit_names_the_cause_the_place_and_the_remedy() {
    let identifiers = (0..30).fold("id,y\n".to_owned(), |table, k| table + &format!("user{k},{k}.5\n"));
    let cases = [
        ("", ""),
        ("x,y\n", ""),
        ("x\n1\n2\n", ""),
        ("x,y\n1,2\n3\n4,5\n", ""),
        ("x,y\n1,2\n3,4,5\n4,5\n", ""),
        ("x,y\n1,2.5\nNaN,3\n,1\n", ""),
        ("x,y\n1,2.5\n2,\n", ""),
        ("x,y\n1,2.5\ninf,3\n", ""),
        ("x,y\n1,2.5\n1e200,3\n", ""),
        ("x,y\n1,2.5\n2,3\n3o,1\n", ""),
        ("x,x,y\n1,2,2.5\n2,3,3\n", ""),
        ("x\ty\n1,234\t2\n999\t3\n", ""),
        (&identifiers, ""),
        (&identifiers, "--target id"),
        ("x,y\n1,\"$1,200\"\n2,\"$3,400\"\n", ""),
        ("x,y\n1,yes\n2,yes\n", ""),
        ("x,y\n1,1\n2,2\n3,3\n", ""),
        ("x,y\n1,no\n2,yes\n", "--loss huber"),
        ("x,y\n1,no\n2,yes\n", "--loss logistic --bias linear"),
        ("x,y\n1,no\n2,yes\n", "--class-weight maybe=2"),
        ("x,w,y\n1,1,0.5\n\n2,-1,1.5\n", "--weight w"),
        ("a,b,y\n1,2,0.5\n2,1,1.5\n", "--kernel precomputed"),
        ("a,b,y\n1,0.5,0.5\n0.25,1,1.5\n", "--kernel precomputed"),
        (GOOD, "--target price"),
        (GOOD, "--target y --drop y"),
        (GOOD, "-C 0"),
        (GOOD, "-C nan"),
        (GOOD, "--lambda -1"),
        (GOOD, "--gamma -1"),
        (GOOD, "--tol 0"),
        (GOOD, "--threads 0"),
        (GOOD, "--loss pinball --quantile 1"),
        (GOOD, "--kernel matern --nu 1"),
        (GOOD, "--loss squared --epsilon 0.1"),
        (GOOD, "--kernel linear --gamma 1"),
        (GOOD, "--kernel cubic-spline"),
        (GOOD, "--kernel precomputed --drop kind"),
        ("1 1:1 1:2\n-1 1:3\n", ""),
        ("1 1:1\n-1 2\n", ""),
        ("1 1:1\n1:2\n", ""),
        ("1 1:1\n-1 99999999999:2\n", ""),
        ("1 1:1\n-1 1:2\n", "--target y"),
    ];
    let folder = Folder::new();
    folder.write("model", "precious");
    let refusal = |(data, flags): &(&str, &str)| {
        let run = folder.write("data", data).run(&format!("fit data -o model {flags}"));
        format!("{:?} {flags}\n{}\n", &data[..data.len().min(40)], run.refusal())
    };
    insta::assert_snapshot!(cases.iter().map(refusal).collect::<Vec<_>>().join("\n"));
    assert_eq!(folder.read("model"), "precious");
}

#[test]
fn predict_names_the_cause_the_place_and_the_remedy() {
    let folder = Folder::new();
    folder.write("train", GOOD).run("fit train -o model").ok();
    let cases = [
        ("x,y\n1,2\n", ""),
        ("x,kind\n1,a\n2,c\n", ""),
        ("x,kind\n1,a\n,b\n", ""),
        ("x,kind\none,a\n", ""),
        ("1,2\n3,4\n", ""),
        ("1 1:2\n", ""),
        (GOOD, "--probability"),
    ];
    let refusal = |(data, flags): &(&str, &str)| {
        format!(
            "{data:?} {flags}\n{}\n",
            folder.write("data", data).run(&format!("predict model data {flags}")).refusal()
        )
    };
    insta::assert_snapshot!(cases.iter().map(refusal).collect::<Vec<_>>().join("\n"));
}

#[test]
fn the_output_never_replaces_the_input() {
    let folder = Folder::new();
    assert!(folder.write("data.csv", GOOD).run("fit data.csv -o ./data.csv").refusal().contains("would overwrite"));
    assert!(folder.run("fit data.csv -o nowhere/model").refusal().contains("cannot write nowhere/model"));
    assert_eq!(folder.read("data.csv"), GOOD);
}
