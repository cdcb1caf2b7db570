//! Maps mouse and keyboard events to actions.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use glam::{DVec2, DVec3};
use winit::event::{ElementState, KeyEvent, MouseButton, MouseScrollDelta, WindowEvent};
use winit::keyboard::{Key, KeyCode, ModifiersState, NamedKey, PhysicalKey};

use crate::render::Lighting;

/// The rows of the help overlay (H): each control and its effect.
pub const HELP: [(&str, &str); 23] = [
    ("Left drag", "Orbit"),
    ("Middle or Shift+left drag", "Pan"),
    ("Wheel", "Zoom"),
    ("Click, double click", "Select, with the panel; set the pivot"),
    ("Right drag", "Look around"),
    ("   with W A S D, Q E", "Fly; Shift is faster, the wheel sets the speed"),
    ("1 to 6", "compute, mesh, rt, query, vertex, cpu"),
    ("L", "Direct, hybrid, path-traced or real-time lighting"),
    ("T", "The triptych: three pipelines side by side"),
    ("X", "Where those three disagree"),
    ("Space", "Play or pause the animation"),
    ("Left, Right", "Step through it"),
    ("Z", "Freeze culling and the level of detail, to look at them"),
    ("V", "The next debug view"),
    ("G", "The panel's next tab: settings, passes, graph, scene"),
    ("F", "Frame the model"),
    ("C", "Print and copy the command that renders this view"),
    ("F2", "Save the picture"),
    ("F12", "Capture a frame for RenderDoc, with --capture"),
    ("P", "Show or hide the panel"),
    ("H", "Show or hide this help"),
    ("Ctrl+Q", "Quit"),
    ("Ctrl+O, or drop a file", "Load a model, an environment map or a pass"),
];

const DOUBLE_CLICK: Duration = Duration::from_millis(450);
/// How far the pointer may move between the clicks of a double click, in pixels.
const CLICK_TOLERANCE: f64 = 5.0;
/// The touchpad scroll distance, in pixels, that counts as one notch of a mouse wheel.
const PIXELS_PER_NOTCH: f64 = 50.0;

/// An action that the user asks for. Drags are in pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Orbit(DVec2),
    Pan(DVec2),
    Look(DVec2),
    /// Zooms by this factor.
    Zoom(f64),
    Pivot,
    /// Selects the surface under the cursor.
    Select,
    NextDebugView,
    NextTab,
    /// Selects a pipeline by its index in `Pipeline::ALL`.
    Pipeline(usize),
    /// Selects a lighting model, or with `None` cycles to the next.
    Lighting(Option<Lighting>),
    Triptych,
    Difference,
    Frame,
    Play,
    /// Steps the animation by this many frames.
    Step(i32),
    CommandLine,
    Screenshot,
    Capture,
    Freeze,
    Panel,
    Help,
    Dismiss,
    Open,
    Quit,
}

#[derive(Default)]
pub struct Controls {
    /// The pointer's position in the window, in pixels, or `None` while it is outside.
    pub pointer: Option<DVec2>,
    dragging: Option<MouseButton>,
    last_click: Option<(Instant, DVec2)>,
    modifiers: ModifiersState,
    held: HashSet<KeyCode>,
    /// The flying speed's exponent: the wheel notches turned while flying.
    speed_notches: f64,
}

impl Controls {
    /// Maps a window event to an action, if it triggers one. `is_consumed` says that egui wants the
    /// event; a drag that has begun still continues and ends.
    pub fn interpret(&mut self, event: &WindowEvent, is_consumed: bool) -> Option<Action> {
        match *event {
            WindowEvent::ModifiersChanged(modifiers) => self.modifiers = modifiers.state(),
            WindowEvent::Focused(false) => (self.held, self.dragging) = Default::default(),
            WindowEvent::CursorLeft { .. } if self.dragging.is_none() => self.pointer = None,
            WindowEvent::CursorMoved { position, .. } => {
                return self.on_move(DVec2::new(position.x, position.y));
            }
            WindowEvent::MouseInput { state: ElementState::Released, button, .. } => {
                // A press that the pointer has moved away from is no longer remembered as a click.
                let released = self.dragging.take_if(|dragged| *dragged == button);
                return (released == Some(MouseButton::Left) && self.last_click.is_some())
                    .then_some(Action::Select);
            }
            WindowEvent::MouseInput { button, .. } if !is_consumed => return self.on_press(button),
            WindowEvent::MouseWheel { delta, .. } if !is_consumed => {
                let notches = match delta {
                    MouseScrollDelta::LineDelta(_, lines) => lines.into(),
                    MouseScrollDelta::PixelDelta(pixels) => pixels.y / PIXELS_PER_NOTCH,
                };
                if !self.is_flying() {
                    return Some(Action::Zoom(1.15_f64.powf(notches)));
                }
                self.speed_notches = (self.speed_notches + notches).clamp(-40.0, 20.0);
            }
            WindowEvent::PinchGesture { delta, .. } if delta.is_finite() && !is_consumed => {
                return Some(Action::Zoom(delta.exp()));
            }
            WindowEvent::KeyboardInput { ref event, is_synthetic, .. } => {
                return self.key(event).filter(|action| {
                    !is_synthetic && (!is_consumed || [Action::Open, Action::Quit].contains(action))
                });
            }
            _ => {}
        }
        None
    }

    pub fn is_dragging(&self) -> bool {
        self.dragging.is_some()
    }

    /// The fly camera's velocity along right, up and forward, in scene radii per second, or `None`
    /// while it is still.
    pub fn velocity(&self) -> Option<DVec3> {
        use KeyCode::{KeyA, KeyD, KeyE, KeyQ, KeyS, KeyW};
        let held = |key| f64::from(self.held.contains(&key));
        let direction =
            [[KeyD, KeyA], [KeyE, KeyQ], [KeyW, KeyS]].map(|[on, back]| held(on) - held(back));
        let speed =
            1.25_f64.powf(self.speed_notches) * if self.modifiers.shift_key() { 1.6 } else { 0.4 };
        Some(DVec3::from(direction).try_normalize().filter(|_| self.is_flying())? * speed)
    }

    fn is_flying(&self) -> bool {
        self.dragging == Some(MouseButton::Right)
    }

    fn on_move(&mut self, to: DVec2) -> Option<Action> {
        let drag = to - self.pointer.replace(to)?;
        self.last_click.take_if(|(_, at)| at.distance(to) > CLICK_TOLERANCE);
        match self.dragging? {
            MouseButton::Left if !self.modifiers.shift_key() => Some(Action::Orbit(drag)),
            MouseButton::Left | MouseButton::Middle => Some(Action::Pan(drag)),
            MouseButton::Right => Some(Action::Look(drag)),
            _ => None,
        }
    }

    fn on_press(&mut self, button: MouseButton) -> Option<Action> {
        self.dragging = Some(button);
        let first_click = self.last_click.take().filter(|(when, _)| when.elapsed() < DOUBLE_CLICK);
        if button == MouseButton::Left && first_click.is_none() {
            self.last_click = Some((Instant::now(), self.pointer?));
        }
        first_click.filter(|_| button == MouseButton::Left).map(|_| Action::Pivot)
    }

    /// Maps a key event to an action, and tracks the held keys. Digits and the fly keys go by
    /// physical key, and the rest by logical key.
    fn key(&mut self, event: &KeyEvent) -> Option<Action> {
        use KeyCode::{Digit1, Digit2, Digit3, Digit4, Digit5, Digit6};
        let code = if let PhysicalKey::Code(code) = event.physical_key { Some(code) } else { None };
        if !event.state.is_pressed() {
            self.held.remove(&code?);
            return None;
        }
        self.held.extend(code);
        let digits = [Digit1, Digit2, Digit3, Digit4, Digit5, Digit6];
        let digit = digits.into_iter().position(|digit| Some(digit) == code);
        let letter = event.logical_key.to_text().unwrap_or_default().to_lowercase();
        let is_chord = self.modifiers.control_key() || self.modifiers.super_key();
        Some(match (&event.logical_key, letter.as_str()) {
            (Key::Named(NamedKey::ArrowLeft), _) => Action::Step(-1),
            (Key::Named(NamedKey::ArrowRight), _) => Action::Step(1),
            _ if event.repeat || self.modifiers.alt_key() => return None,
            (_, "q") if is_chord => Action::Quit,
            (_, "o") if is_chord => Action::Open,
            _ if is_chord => return None,
            (Key::Named(NamedKey::F2), _) => Action::Screenshot,
            (Key::Named(NamedKey::F12), _) => Action::Capture,
            (Key::Named(NamedKey::Escape), _) => Action::Dismiss,
            (Key::Named(NamedKey::F1), _) | (_, "h" | "?") => Action::Help,
            (Key::Named(NamedKey::Space), _) => Action::Play,
            (_, "l") => Action::Lighting(None),
            (_, "t") => Action::Triptych,
            (_, "x") => Action::Difference,
            (_, "f") => Action::Frame,
            (_, "c") => Action::CommandLine,
            (_, "z") => Action::Freeze,
            (_, "v") => Action::NextDebugView,
            (_, "g") => Action::NextTab,
            (_, "p") => Action::Panel,
            _ => Action::Pipeline(digit?),
        })
    }
}
