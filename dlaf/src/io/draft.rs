//! Replacing a file all at once.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

/// A file that takes its real name when it is whole, and is deleted otherwise.
pub(super) struct Draft {
    pub file: File,
    /// A device such as `/dev/null` has none, and is written directly.
    name: Option<TempPath>,
    target: PathBuf,
}

impl Draft {
    pub fn create(path: &Path) -> io::Result<Self> {
        if path.as_os_str().as_encoded_bytes().ends_with(b"/") {
            return Err(io::Error::other("it names a folder"));
        }
        // Through a symbolic link, it is the file behind it that gets replaced.
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let old = fs::metadata(&target).ok();
        if let Some(kind) = old.as_ref().map(fs::Metadata::file_type) {
            if !kind.is_file() && !kind.is_char_device() {
                return Err(io::Error::other("it is not a regular file"));
            }
            // A rename would not heed that the old file is protected.
            let file = File::options().write(true).open(&target)?;
            if kind.is_char_device() {
                return Ok(Self { file, name: None, target });
            }
        }
        let folder = target.parent().unwrap_or(&target);
        // So that the message names the user's file, and not the draft.
        fs::metadata(folder)?;
        let (file, name) = (tempfile::Builder::new().prefix(".dlaf-"))
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder)?
            .into_parts();
        old.map_or(Ok(()), |old| file.set_permissions(old.permissions()))?;
        Ok(Self { file, name: Some(name), target })
    }

    /// Where it is until it is committed.
    pub fn path(&self) -> &Path {
        self.name.as_deref().unwrap_or(&self.target)
    }

    pub fn commit(self) -> io::Result<()> {
        let Some(name) = self.name else { return Ok(()) };
        self.file.sync_all()?;
        Ok(name.persist(self.target)?)
    }
}
