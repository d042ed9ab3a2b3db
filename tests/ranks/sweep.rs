//! The ranks share the values of a sweep.

use crate::launch::ranks;
use crate::support::Folder;
use crate::support::status::BAD_INPUT;

#[test]
fn the_table_holds_the_rows_of_all_ranks_and_a_failed_one_sets_the_status() {
    let folder = Folder::new();
    folder.solver(["example", "poiseuille"]).succeeds();
    let words =
        "sweep poiseuille.msh poiseuille.toml --threads=1 --vary constants.Re=3000,5000,7000,-1";
    ranks(&folder, 3, &Vec::from_iter(words.split(' ')))
        .exits(BAD_INPUT)
        .says("3 values at a time");
    let column = |name| folder.column("sweep.csv", name);
    assert_eq!(column("status"), ["finished", "finished", "finished", "refused"]);
    assert_eq!(column("stability.stable"), ["true", "true", "false", ""]);
}
