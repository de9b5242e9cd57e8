//! Fits divided into shards, and among ranks.

use serde_json::{Value, json};

use crate::workspace::*;

fn without_timing(mut result: Value) -> Value {
    result["timing_s"] = Value::Null;
    result
}

#[test]
fn shards_of_each_study_merge_to_the_result_of_one_run() {
    let work = Workspace::with_samples(KKPI, 1500, 20_000);
    work.fit(&format!("{KKPI} --draws 0"));
    for study in
        ["toys fit --toys 7", "scan fit --parameter 'phi(1020) pi+.phase' --points 5", "systematics fit"]
    {
        let whole = work.json(study);
        work.run(&format!("{study} --merge")).says(2, &["no shard", "--shard"]);
        work.json(&format!("{study} --shard 2/5"));
        work.json(&format!("{study} --shard 0/5"));
        work.run(&format!("{study} --merge"))
            .says(2, &["2 of the 5 shards", "missing: 1,3-4", "--shard 1/5"]);
        for shard in [1, 3, 4] {
            assert_eq!(work.json(&format!("{study} --shard {shard}/5"))["shard"], shard);
        }
        assert_eq!(work.json(&format!("{study} --merge")), whole, "{study}");
    }
    for other in ["--toys 8", "--toys 7 --seed 2"] {
        work.run(&format!("toys fit {other} --merge")).says(2, &["no shard"]);
    }
    for shard in ["3", "3/2", "1/0", "-1/2", "a/b"] {
        work.run(&format!("toys fit --shard={shard}")).says(2, &["write I/N"]);
    }
}

#[test]
fn shards_of_starts_merge_to_the_result_of_one_run_and_a_damaged_one_is_named() {
    let work = Workspace::with_samples(KKPI, 800, 20_000);
    let line =
        format!("fit {KKPI} --data data.parquet --mc mc.parquet --starts 9 --draws 50 --no-report --out");
    let whole = work.json(&format!("{line} whole"));
    let files = [1, 2].map(|shard| {
        work.json(&format!("{line} parts --shard {shard}/2"))["file"].as_str().unwrap().to_owned()
    });
    assert!(!work.path("parts/result.json").exists());
    assert_eq!(without_timing(work.json(&format!("{line} parts --merge"))), without_timing(whole));

    let mut bytes = std::fs::read(work.path(&files[1])).unwrap();
    bytes[20] ^= 1;
    std::fs::write(work.path(&files[1]), bytes).unwrap();
    work.run(&format!("{line} parts --merge --force")).says(2, &["damaged", "--shard 2/2"]);
    work.write("other.json", kkpi_with(&[("phi(1020)", json!({"width": 0.005}))]));
    work.run(&format!("{} parts --merge --force", line.replace(KKPI, "other.json"))).says(2, &["no shard"]);
}

#[cfg(not(feature = "mpi"))]
#[test]
fn several_ranks_are_refused_without_mpi_unless_each_has_its_own_fit() {
    let work = Workspace::with_samples(KKPI, 500, 5000);
    let line = format!("fit {KKPI} --data data.parquet --mc mc.parquet --draws 0 --no-report --out fit");
    work.run_with(&line, &[("OMPI_COMM_WORLD_SIZE", "2")]).says(2, &["--features mpi", "ARGAND_MPI=0"]);
    work.run_with(&line, &[("OMPI_COMM_WORLD_SIZE", "2"), ("ARGAND_MPI", "0")]).says(0, &[]);
}
