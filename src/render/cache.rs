//! A cache of one value.

use anyhow::Result;

/// A value that is kept for as long as its key stays the same.
pub struct Cached<K, V>(Option<(K, V)>);

impl<K, V> Default for Cached<K, V> {
    fn default() -> Self {
        Self(None)
    }
}

impl<K: PartialEq + Clone, V> Cached<K, V> {
    /// Returns the value for `key`, or makes it. A stale value is dropped first, to leave room.
    pub fn get_or_make(&mut self, key: &K, make: impl FnOnce() -> Result<V>) -> Result<&V> {
        let entry = match self.0.take().filter(|(cached_key, _)| cached_key == key) {
            Some(entry) => entry,
            None => (key.clone(), make()?),
        };
        Ok(&self.0.insert(entry).1)
    }

    #[cfg(feature = "viewer")]
    pub fn set(&mut self, key: K, value: V) {
        self.0 = Some((key, value));
    }

    /// The cached value, whatever its key, or `None` if the cache is empty.
    pub fn latest(&self) -> Option<&V> {
        self.0.as_ref().map(|(_, value)| value)
    }
}
