//! A file's streamer information: the members of each class whose objects it holds.

use std::collections::HashMap;

use crate::file::RootFile;
use crate::objects::ObjectStream;
use crate::{Result, require};

/// The longest name of a member.
const MAX_NAME: usize = 512;

/// A TStreamerElement, which describes one member or base of a class.
#[derive(Debug)]
pub(crate) struct MemberInfo {
    pub(crate) name: String,
    /// The comment after the member, which may give a packed number's range.
    pub(crate) title: String,
    /// ROOT's code for the member's type.
    pub(crate) code: u64,
    pub(crate) type_name: String,
    /// The dimensions of a fixed array.
    pub(crate) shape: Vec<usize>,
    /// The member that counts the numbers which this one points to.
    pub(crate) counter: Option<String>,
    pub(crate) is_base: bool,
}

/// A TStreamerInfo, which describes one version of a class.
#[derive(Debug)]
pub(crate) struct ClassInfo {
    checksum: u64,
    pub(crate) members: Vec<MemberInfo>,
}

/// The versions of each class, by its name.
#[derive(Debug, Default)]
pub(crate) struct Classes(HashMap<String, Vec<ClassInfo>>);

impl Classes {
    pub(crate) fn read(file: &RootFile) -> Result<Self> {
        let mut classes = Self::default();
        let Some(key) = file.streamer_key()? else { return Ok(classes) };
        let object = file.object(&key)?;
        for (class, mut info) in ObjectStream::new(&object, &key).list_items()? {
            if class == "TStreamerInfo" {
                info.begin()?;
                let (name, _) = info.named()?;
                classes.0.entry(name).or_default().push(class_info(info)?);
            }
        }
        Ok(classes)
    }

    /// Finds the version of a class that has this checksum, or else its only one.
    pub(crate) fn find(&self, name: &str, checksum: Option<u64>) -> Option<&ClassInfo> {
        let versions = self.0.get(name)?;
        let is_only = |first: &&ClassInfo| versions.iter().all(|version| version.checksum == first.checksum);
        versions
            .iter()
            .find(|version| Some(version.checksum) == checksum)
            .or(versions.first().filter(is_only))
    }
}

fn class_info(mut info: ObjectStream<'_>) -> Result<ClassInfo> {
    let checksum = info.cursor.big(4)?;
    let _version = info.cursor.big(4)?;
    let elements = info.pointer(false)?.map(|(_, mut elements)| elements.array(false)).transpose()?;
    let members = elements.into_iter().flatten().map(|(_, class, element)| member_info(&class, element));
    Ok(ClassInfo { checksum, members: members.collect::<Result<_>>()? })
}

fn member_info(class: &str, mut element: ObjectStream<'_>) -> Result<MemberInfo> {
    element.begin()?;
    if class == "TStreamerSTLstring" {
        element.begin()?;
    }
    let (_, end) = element.begin()?;
    let (name, title) = element.named()?;
    let code = element.cursor.big(4)?;
    let dimensions = element.cursor.skip(8)?.big(4)? as usize;
    let mut shape = (0..5).map(|_| Ok(element.cursor.big(4)? as usize)).collect::<Result<Vec<_>>>()?;
    shape.truncate(dimensions);
    let type_name = element.cursor.string()?;
    element.go_on_at(end)?;
    let counter = (class == "TStreamerBasicPointer").then(|| element.cursor.skip(4)?.string()).transpose()?;
    require(name.len() <= MAX_NAME || name == type_name || type_name == "BASE", "a name is too long")?;
    Ok(MemberInfo { name, title, code, type_name, shape, counter, is_base: class == "TStreamerBase" })
}
