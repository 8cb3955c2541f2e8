//! Replacing a file all at once.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

/// Linux's limit for a chain of symbolic links.
const MOST_LINKS: usize = 40;

/// A file that takes its real name when it is whole, and is deleted otherwise.
pub(super) struct Draft {
    pub file: File,
    /// A device or an open stream has none, and is written directly.
    name: Option<TempPath>,
    target: PathBuf,
    /// The state of the old file, if the draft started as a copy of it.
    copied: Option<Metadata>,
}

/// Where symbolic links lead, whether or not a file is there. It stops at a descriptor such as
/// `/proc/self/fd/1`: the file behind that is some job's log, which the user has not named.
fn follow_links(path: &Path) -> io::Result<(PathBuf, bool)> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        let is_folder = path.as_os_str().as_encoded_bytes().ends_with(b"/");
        let (Some(folder), Some(name), false) = (path.parent(), path.file_name(), is_folder) else {
            return Err(io::Error::other("it names a folder"));
        };
        let folder = folder.canonicalize()?;
        let (here, is_descriptor) =
            (folder.join(name), folder.starts_with("/proc") && folder.ends_with("fd"));
        match fs::read_link(&here) {
            Ok(link) if !is_descriptor => path = folder.join(link),
            _ => return Ok((here, is_descriptor)),
        }
    }
    Err(rustix::io::Errno::LOOP.into())
}

/// The stream of a descriptor, so that what is written follows what it holds.
fn open_descriptor(link: &Path) -> io::Result<File> {
    let is = |own: &str| follow_links(own.as_ref()).is_ok_and(|(own, _)| own == link);
    // A new descriptor would have a position of its own, and later lines would overwrite it.
    if is("/proc/self/fd/1") {
        io::stdout().flush()?;
        Ok(io::stdout().as_fd().try_clone_to_owned()?.into())
    } else if is("/proc/self/fd/2") {
        Ok(io::stderr().as_fd().try_clone_to_owned()?.into())
    } else if fs::symlink_metadata(link)?.permissions().readonly() {
        Err(io::Error::other("it is open for reading only"))
    } else {
        require_file_or_device(&fs::metadata(link)?)?;
        File::options().append(true).open(link)
    }
}

/// Opening a pipe would wait for a reader.
fn require_file_or_device(found: &Metadata) -> io::Result<()> {
    match found.is_file() || found.file_type().is_char_device() {
        true => Ok(()),
        false => Err(io::Error::other("it is not a regular file")),
    }
}

impl Draft {
    pub fn create(path: &Path) -> io::Result<Self> {
        let (target, is_descriptor) = follow_links(path)?;
        if is_descriptor {
            return Ok(Self { file: open_descriptor(&target)?, name: None, target, copied: None });
        }
        let old = fs::metadata(&target).ok();
        if let Some(old) = &old {
            require_file_or_device(old)?;
            // A rename would not heed that the old file is protected.
            let file = File::options().write(true).open(&target)?;
            if !old.is_file() {
                return Ok(Self { file, name: None, target, copied: None });
            }
        }
        let (file, name) = (tempfile::Builder::new().prefix(".dlaf-"))
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(target.parent().unwrap_or(&target))?
            .into_parts();
        old.map_or(Ok(()), |old| file.set_permissions(old.permissions()))?;
        Ok(Self { file, name: Some(name), target, copied: None })
    }

    /// Where it is until it is committed, unless it is written directly.
    pub fn path(&self) -> Option<&Path> {
        self.name.as_deref()
    }

    /// The file that it will replace, if there is one.
    pub fn old_file(&self) -> Option<&Path> {
        (self.name.is_some() && self.target.is_file()).then_some(&self.target)
    }

    #[cfg(feature = "hdf5")]
    pub fn copy_old_file(&mut self) -> io::Result<()> {
        let mut old = File::open(&self.target)?;
        self.copied = Some(old.metadata()?);
        io::copy(&mut old, &mut self.file).map(drop)
    }

    pub fn commit(self) -> io::Result<()> {
        let Some(name) = self.name else { return Ok(()) };
        self.file.sync_all()?;
        let state = |file: &Metadata| (file.ino(), file.len(), file.mtime(), file.mtime_nsec());
        if let (Some(then), Ok(now)) = (self.copied, fs::metadata(&self.target))
            && state(&then) != state(&now)
        {
            let reason = "it was changed in the meantime, and replacing it would undo that";
            return Err(io::Error::other(reason));
        }
        Ok(name.persist(self.target)?)
    }
}
