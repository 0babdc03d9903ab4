use std::fs::File;
use std::io::{BufWriter, Write};
use std::{path::Path, sync::Mutex};

use anyhow::{Context, Result};
use teardown_core::BoundedTeardown;

#[derive(BoundedTeardown)]
#[teardown(in_arc)]
pub struct Store {
    #[teardown]
    file: Mutex<Option<BufWriter<File>>>,
}

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::options().create(true).append(true).open(path)?;
        let file = Mutex::new(Some(BufWriter::new(file)));
        Ok(Self { file })
    }

    pub fn save(&self, order: &str) -> Result<()> {
        let mut file = self.file.lock().unwrap();
        let file = file.as_mut().context("the store is closed")?;
        Ok(writeln!(file, "{order:?}")?)
    }
}
