//! The viewer's auto exposure.

use anyhow::Result;

use super::choices::Choices;
use super::viewport::Viewport;

impl Choices {
    pub fn is_metering(&self) -> bool {
        let has_lights =
            self.active.as_ref().is_some_and(|active| !active.model().lights.is_empty());
        self.metering.is_wanted.unwrap_or(has_lights || self.settings.has_traced_lighting())
    }

    /// Discards the auto exposure, so that the next frame meters again, as a new model needs.
    pub fn invalidate_exposure(&mut self) {
        if self.metering.metered_for.take().is_some() && self.metering.is_wanted.is_none() {
            self.settings.exposure = 0.0;
        }
    }

    /// Meters the view, if auto exposure is on and the lighting has changed.
    pub fn meter(&mut self, viewport: &mut Viewport) -> Result<()> {
        if !self.is_metering() {
            self.invalidate_exposure();
            return Ok(());
        }
        let light =
            Some((self.settings.lighting, self.settings.sky.clone(), self.settings.sun.is_some()));
        let Some(content) = self.content().filter(|_| self.metering.metered_for != light) else {
            return Ok(());
        };
        let stops = viewport.meter(content);
        self.metering.metered_for = light;
        self.settings.exposure = stops?;
        log::info!("metered an exposure of {:+.1} stops", self.settings.exposure);
        Ok(())
    }
}
