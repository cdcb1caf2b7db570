//! Reference-counted storage for the materials and textures that objects share.

use std::collections::BTreeMap;

/// Values by handle, each kept until its last reference is released.
#[derive(Clone)]
pub struct Arena<Id, T>(BTreeMap<Id, (T, usize)>);

impl<Id, T> Default for Arena<Id, T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<Id: Copy + Ord, T> Arena<Id, T> {
    /// Stores a value under an unused handle, with a reference count of 1.
    pub fn insert(&mut self, id: Id, value: T) {
        self.0.insert(id, (value, 1));
    }

    /// Adds a reference to the value under `id`. Returns false if there is no such value.
    pub fn retain(&mut self, id: Id) -> bool {
        self.0.get_mut(&id).map(|(_, references)| *references += 1).is_some()
    }

    /// Releases a reference, and returns the value if that was its last.
    pub fn release(&mut self, id: Id) -> Option<T> {
        let (_, references) = self.0.get_mut(&id)?;
        *references -= 1;
        if *references > 0 { None } else { self.0.remove(&id).map(|(value, _)| value) }
    }

    pub fn get(&self, id: Id) -> Option<&T> {
        self.0.get(&id).map(|(value, _)| value)
    }

    pub fn get_mut(&mut self, id: Id) -> Option<&mut T> {
        self.0.get_mut(&id).map(|(value, _)| value)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Id, &T)> {
        self.0.iter().map(|(&id, (value, _))| (id, value))
    }
}

impl<Id: Ord, T> std::ops::Index<Id> for Arena<Id, T> {
    type Output = T;

    fn index(&self, id: Id) -> &T {
        &self.0[&id].0
    }
}
