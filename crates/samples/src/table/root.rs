//! ROOT's TTrees and RNTuples.

use std::ops::Range;

use argand_rootio::{Error, Table as RootTable, UnreadFriend};

use super::{ColumnBatches, EventTable, PART, TableStorage, UnreadPart, in_batches, side_by_side};
use crate::error::{SampleProblem, quoted};
use crate::location::Location;

fn problem(error: Error) -> SampleProblem {
    if let Error::Unsupported(feature) = error {
        SampleProblem::Unsupported(feature)
    } else {
        SampleProblem::damaged(error)
    }
}

fn unread(friend: &UnreadFriend) -> UnreadPart {
    UnreadPart {
        what: format!("the friend tree `{}`, which is left out because {}", friend.name, friend.cause),
        remedy: "put a friend with the same entries beside this file, or save its columns in the tree",
        names: friend.columns.clone(),
    }
}

pub(super) fn open(location: &Location) -> Result<EventTable, SampleProblem> {
    let tree = RootTable::open(&location.path, location.tree.as_deref()).map_err(|error| {
        let Error::WhichTree(trees) = error else { return problem(error) };
        SampleProblem::WhichTree(match (&location.tree, trees.first()) {
            (_, None) => "the file holds no TTree or RNTuple; if it holds a TChain, name the files of that, and otherwise check the program that wrote it".into(),
            (Some(name), _) => format!("there is no tree `{name}`; {}", argand_core::hint(name, &trees)),
            (None, Some(first)) => {
                format!(
                    "the file holds the trees {}; name one, as in `{}:{first}`",
                    quoted(&trees),
                    location.path.display()
                )
            }
        })
    })?;
    let name = tree.name().to_owned();
    let format = format!("ROOT {} `{}`", tree.class(), tree.name());
    Ok(EventTable {
        tree: Some(name),
        aliases: tree.aliases().into(),
        weight: tree.weight(),
        is_recovered: tree.is_recovered(),
        first_friend_column: tree.first_friend_column(),
        friend_files: tree.friend_files().into_iter().map(Into::into).collect(),
        unread: tree.unread_friends().iter().map(unread).collect(),
        ..EventTable::new(format, tree.fields(), tree.parts(2 * PART), tree)
    })
}

impl TableStorage for RootTable {
    fn read(&self, _: usize, rows: Range<u64>, columns: &[usize]) -> Result<ColumnBatches, SampleProblem> {
        let columns = RootTable::read(self, columns, rows).map_err(problem)?.into_iter();
        Ok(side_by_side(
            columns.map(|pieces| in_batches(pieces.map(|piece| Ok(vec![piece.map_err(problem)?])))).collect(),
        ))
    }
}
