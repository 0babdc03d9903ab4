//! object_store's `BufWriter`, with a store in memory that counts its unfinished uploads.

use std::fmt;
use std::future::pending;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use async_trait::async_trait;
use futures_core::stream::BoxStream;
use object_store::buffered::BufWriter;
use object_store::memory::InMemory;
use object_store::path::Path;
use object_store::{
    CopyOptions, Error, GetOptions, GetResult, ListResult, MultipartUpload, ObjectMeta,
    ObjectStore, ObjectStoreExt, PutMultipartOptions, PutOptions, PutPayload, PutResult, Result,
    UploadPart,
};
use teardown_core::{BoundedTeardown, Entry, Options};
use tokio::io::AsyncWriteExt;

use crate::support::*;

const PART: usize = 1000;

#[derive(Clone, Copy, Debug)]
enum Health {
    Healthy,
    Refusing,
    Frozen,
    FrozenAtTheEnd,
}

#[derive(Debug)]
struct Store {
    objects: InMemory,
    unfinished: Arc<AtomicUsize>,
    health: Health,
}

#[derive(Debug)]
struct Upload {
    inner: Box<dyn MultipartUpload>,
    unfinished: Arc<AtomicUsize>,
    health: Health,
}

impl Store {
    async fn with_writer(health: Health, bytes: usize) -> (Arc<Self>, BufWriter) {
        let (objects, unfinished) = Default::default();
        let store = Arc::new(Self {
            objects,
            unfinished,
            health,
        });
        let mut writer = BufWriter::with_capacity(store.clone(), "object".into(), PART);
        writer.write_all(&vec![7; bytes]).await.unwrap();
        (store, writer)
    }

    /// The object's size, and the number of uploads that are neither completed nor aborted.
    async fn state(&self) -> (Option<u64>, usize) {
        let object = self.objects.head(&"object".into()).await.ok();
        (object.map(|it| it.size), self.unfinished.load(SeqCst))
    }
}

#[async_trait]
impl MultipartUpload for Upload {
    fn put_part(&mut self, data: PutPayload) -> UploadPart {
        let (store, source) = ("test", "refused".into());
        match self.health {
            Health::Healthy | Health::FrozenAtTheEnd => self.inner.put_part(data),
            Health::Refusing => Box::pin(async move { Err(Error::Generic { store, source }) }),
            Health::Frozen => Box::pin(pending()),
        }
    }

    async fn complete(&mut self) -> Result<PutResult> {
        if let Health::FrozenAtTheEnd = self.health {
            pending::<()>().await;
        }
        self.unfinished.fetch_sub(1, SeqCst);
        self.inner.complete().await
    }

    async fn abort(&mut self) -> Result<()> {
        self.unfinished.fetch_sub(1, SeqCst);
        self.inner.abort().await
    }
}

#[async_trait]
impl ObjectStore for Store {
    async fn put_opts(&self, at: &Path, data: PutPayload, how: PutOptions) -> Result<PutResult> {
        self.objects.put_opts(at, data, how).await
    }

    async fn put_multipart_opts(
        &self,
        at: &Path,
        how: PutMultipartOptions,
    ) -> Result<Box<dyn MultipartUpload>> {
        self.unfinished.fetch_add(1, SeqCst);
        Ok(Box::new(Upload {
            inner: self.objects.put_multipart_opts(at, how).await?,
            unfinished: self.unfinished.clone(),
            health: self.health,
        }))
    }

    async fn get_opts(&self, at: &Path, how: GetOptions) -> Result<GetResult> {
        self.objects.get_opts(at, how).await
    }

    fn delete_stream(
        &self,
        at: BoxStream<'static, Result<Path>>,
    ) -> BoxStream<'static, Result<Path>> {
        self.objects.delete_stream(at)
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        self.objects.list(prefix)
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> Result<ListResult> {
        self.objects.list_with_delimiter(prefix).await
    }

    async fn copy_opts(&self, from: &Path, to: &Path, how: CopyOptions) -> Result<()> {
        self.objects.copy_opts(from, to, how).await
    }
}

impl fmt::Display for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("test")
    }
}

#[tokio::test]
async fn a_drop_loses_the_object_and_leaves_its_parts() {
    let (store, writer) = Store::with_writer(Health::Healthy, 2500).await;
    assert_clean(&start(only(|| drop(writer))).await);
    assert_eq!(store.state().await, (None, 1));
}

#[tokio::test]
async fn the_object_arrives_in_one_part_or_many() {
    for bytes in [0, 10, 2500] {
        let (store, writer) = Store::with_writer(Health::Healthy, bytes).await;
        assert_clean(&start(writer).await);
        assert_eq!(store.state().await, (Some(bytes as u64), 0));
    }
}

#[tokio::test]
async fn a_refused_upload_is_reported_and_aborted() {
    let (store, writer) = Store::with_writer(Health::Refusing, 2500).await;
    assert_failed(&start(writer).await, "refused");
    assert_eq!(store.state().await, (None, 0));
}

#[tokio::test]
async fn an_upload_whose_parts_are_stuck_is_aborted() {
    let (store, writer) = Store::with_writer(Health::Frozen, 2500).await;
    let options = Options::new().timeout(SHORT).release_grace(PATIENCE);
    let report = writer.start_teardown_with(options).await;

    assert_stuck_at(&report, "complete the upload");
    assert_eq!(store.state().await, (None, 0));
}

#[tokio::test]
async fn an_upload_that_is_stuck_at_its_end_is_not_aborted_with_a_panic() {
    let (store, writer) = Store::with_writer(Health::FrozenAtTheEnd, 2500).await;
    let options = Options::new().timeout(SHORT).release_grace(PATIENCE);
    let report = writer.start_teardown_with(options).await;

    assert_stuck_at(&report, "complete the upload");
    let error = report.entries().find_map(Entry::error).unwrap();
    assert!(error.suppressed().is_empty(), "{report}");
    assert_eq!(store.state().await, (None, 1));
}
