//! A tree's friends: other trees, perhaps of other files, that hold further columns of the same entries.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::file::RootFile;
use crate::streamed::Friend;
use crate::tree::RootTree;
use crate::{Alias, Error, Meaning};

/// A friend whose columns cannot be put beside the tree's.
#[derive(Clone, Debug)]
pub struct UnreadFriend {
    pub name: String,
    pub cause: FriendFault,
    /// The names of the friend's columns and aliases, if it could be opened.
    pub columns: Option<Vec<String>>,
}

/// Why a friend is not read.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FriendFault {
    #[error("its file `{0}` is not found")]
    NoFile(String),
    #[error("`{}` holds no such TTree", .0.display())]
    NoTree(PathBuf),
    #[error("`{}` cannot be read ({cause})", path.display())]
    Unreadable { path: PathBuf, cause: String },
    #[error("it has {found} entries where the tree has {expected}")]
    OtherEntries { found: u64, expected: u64 },
    #[error("its entries are matched by an index")]
    Indexed,
}

/// Identifies a tree in a file, however the path is written.
fn identity(path: &Path, tree: &str) -> (PathBuf, String) {
    (path.canonicalize().unwrap_or_else(|_| path.into()), tree.trim_start_matches('/').into())
}

/// Returns the file of a friend that a tree in `owner` names. The two may have been moved together since.
fn file_of(friend: &Friend, owner: &Path) -> Result<PathBuf, FriendFault> {
    let first_name = || RootFile::open(owner).and_then(|file| file.first_name());
    if friend.file.is_empty() || first_name().is_ok_and(|name| name == friend.file) {
        return Ok(owner.into());
    }
    let folder = owner.parent().unwrap_or(Path::new(""));
    let written = Path::new(&friend.file);
    // Trees and their friends often have files of one name in two folders.
    let beside = Some(folder.join(written.file_name().unwrap_or_default())).filter(|place| place != owner);
    let mut places = [folder.join(written), written.into()].into_iter().chain(beside);
    places.find(|place| place.is_file()).ok_or_else(|| FriendFault::NoFile(friend.file.clone()))
}

fn open(path: &Path, name: &str) -> Result<RootTree, FriendFault> {
    let fault = |error| match error {
        Error::WhichTree(_) => FriendFault::NoTree(path.into()),
        other => FriendFault::Unreadable { path: path.into(), cause: other.to_string() },
    };
    let file = RootFile::open(path).map_err(fault)?;
    let (_, key) = file.find_tree(Some(name)).map_err(fault)?;
    if key.is_ntuple() {
        return Err(FriendFault::NoTree(path.into()));
    }
    RootTree::read(&file, &file.object(&key).map_err(fault)?, &key).map_err(fault)
}

impl RootTree {
    /// Adds the columns of the tree's friends and of theirs, and returns the friends that cannot be read. The tree
    /// itself is called `name` in the file at `path`.
    pub(crate) fn join_friends(&mut self, path: &Path, name: &str) -> Vec<UnreadFriend> {
        let friends_of = |tree: &Self, owner: &Path| -> Vec<(Friend, PathBuf)> {
            tree.friends.iter().rev().map(|friend| (friend.clone(), owner.into())).collect()
        };
        let mut waiting = friends_of(self, path);
        let mut seen = HashSet::from([identity(path, name)]);
        let mut unread = Vec::new();
        while let Some((friend, owner)) = waiting.pop() {
            let opened = match file_of(&friend, &owner) {
                Ok(file) if !seen.insert(identity(&file, &friend.tree)) => continue,
                Ok(file) => open(&file, &friend.tree).map(|tree| (tree, file)),
                Err(cause) => Err(cause),
            };
            let (cause, columns) = match opened {
                Err(cause) => (cause, None),
                Ok((tree, _)) if tree.is_indexed => (FriendFault::Indexed, tree.all_names()),
                Ok((tree, _)) if tree.entries != self.entries => (
                    FriendFault::OtherEntries { found: tree.entries, expected: self.entries },
                    tree.all_names(),
                ),
                Ok((tree, file)) => {
                    waiting.extend(friends_of(&tree, &file));
                    self.join(tree, &friend.name, &file);
                    continue;
                }
            };
            unread.push(UnreadFriend { name: friend.name, cause, columns });
        }
        unread
    }

    /// Lists the tree's columns and aliases. The result is `None` if it has friends, which may have any others.
    fn all_names(&self) -> Option<Vec<String>> {
        let columns = self.columns.iter().map(|column| column.field.name().clone());
        let aliases = self.aliases.iter().map(|alias| alias.name.clone());
        self.friends.is_empty().then(|| columns.chain(aliases).collect())
    }

    /// Adds a friend's columns. Each is known as `FRIEND.NAME`, and as `NAME` too unless that is taken.
    fn join(&mut self, friend: Self, name: &str, file: &Path) {
        let taken: HashSet<String> = self.columns.iter().map(|column| column.field.name().clone()).collect();
        let is_new = |alias: &Alias| self.aliases.iter().all(|earlier| earlier.name != alias.name);
        let aliases: Vec<Alias> = friend.aliases.into_iter().filter(is_new).collect();
        self.aliases.extend(aliases);
        for mut column in friend.columns {
            let bare = column.field.name().clone();
            let qualified = format!("{name}.{bare}");
            if taken.contains(&bare) {
                column.field = column.field.with_name(qualified);
            } else {
                self.aliases.push(Alias { name: qualified, meaning: Meaning::Column(bare) });
            }
            column.friend_file = Some(file.into());
            self.columns.push(column);
        }
    }
}
