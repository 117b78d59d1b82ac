//! A picture as a list of marks, in pixels from its top left corner.

use plotters::style::RGBColor;
use plotters::style::text_anchor::HPos;

pub(super) type Point = (f64, f64);

pub(super) const PAPER: RGBColor = RGBColor(255, 255, 255);
pub(super) const INK: RGBColor = RGBColor(31, 41, 55);
pub(super) const MUTED: RGBColor = RGBColor(100, 110, 125);
pub(super) const DATA: RGBColor = RGBColor(160, 170, 184);
pub(super) const GRID: RGBColor = RGBColor(232, 235, 240);
pub(super) const CYCLE: RGBColor = RGBColor(29, 100, 216);
pub(super) const DRIFT: RGBColor = RGBColor(204, 112, 8);
pub(super) const ALARM: RGBColor = RGBColor(214, 40, 57);

/// A part of the picture.
#[derive(Clone, Copy, Debug)]
pub(super) struct Area {
    pub left: f64,
    pub top: f64,
    pub right: f64,
    pub bottom: f64,
}

impl Area {
    pub(super) fn width(self) -> f64 {
        self.right - self.left
    }

    pub(super) fn height(self) -> f64 {
        self.bottom - self.top
    }

    pub(super) fn centre(self) -> Point {
        (self.left.midpoint(self.right), self.top.midpoint(self.bottom))
    }
}

/// How text is set.
#[derive(Clone, Copy)]
pub(super) struct Type {
    pub size: f64,
    pub colour: RGBColor,
    pub is_bold: bool,
    pub align: HPos,
}

impl Type {
    pub(super) const SMALL: Self =
        Self { size: 12.0, colour: MUTED, is_bold: false, align: HPos::Left };
    pub(super) const HEADING: Self = Self { size: 14.0, colour: INK, is_bold: true, ..Self::SMALL };

    pub(super) fn centred(self) -> Self {
        Self { align: HPos::Center, ..self }
    }

    pub(super) fn right(self) -> Self {
        Self { align: HPos::Right, ..self }
    }

    pub(super) fn coloured(self, colour: RGBColor) -> Self {
        Self { colour, ..self }
    }

    pub(super) fn bold(self) -> Self {
        Self { is_bold: true, ..self }
    }
}

pub(super) enum Mark {
    Line {
        points: Vec<Point>,
        width: f64,
        colour: RGBColor,
    },
    Shape {
        corners: Vec<Point>,
        colour: RGBColor,
    },
    Disc {
        centre: Point,
        radius: f64,
        colour: RGBColor,
        opacity: f64,
    },
    /// `at` is halfway up the capitals.
    Text {
        at: Point,
        text: String,
        style: Type,
    },
}

/// Later marks cover earlier ones.
pub(super) struct Scene {
    pub size: (u32, u32),
    pub marks: Vec<Mark>,
}

impl Scene {
    pub(super) fn line(&mut self, points: impl Into<Vec<Point>>, width: f64, colour: RGBColor) {
        self.marks.push(Mark::Line { points: points.into(), width, colour });
    }

    pub(super) fn shape(&mut self, corners: impl Into<Vec<Point>>, colour: RGBColor) {
        self.marks.push(Mark::Shape { corners: corners.into(), colour });
    }

    pub(super) fn disc(&mut self, centre: Point, radius: f64, colour: RGBColor) {
        self.marks.push(Mark::Disc { centre, radius, colour, opacity: 1.0 });
    }

    pub(super) fn text(&mut self, at: Point, text: &str, style: Type) {
        self.marks.push(Mark::Text { at, text: legible(text), style });
    }

    /// Writes a panel's heading and the line under it, and gives the room that is left.
    pub(super) fn heading(&mut self, area: Area, heading: &str, caption: &str) -> Area {
        self.text((area.left, area.top + 8.0), heading, Type::HEADING);
        self.text((area.left, area.top + 27.0), caption, Type::SMALL);
        Area { top: area.top + 46.0, ..area }
    }

    /// Says why a panel is empty.
    pub(super) fn excuse(&mut self, area: Area, why: &str) {
        let Area { left, top, right, bottom } = area;
        let wash = RGBColor(247, 248, 250);
        self.shape([(left, top), (right, top), (right, bottom), (left, bottom)], wash);
        self.text(area.centre(), why, Type { size: 13.0, ..Type::SMALL.centred() });
    }
}

/// `text` without the characters that XML forbids or that would steer a terminal.
pub(super) fn legible(text: &str) -> String {
    let is_unfit = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    text.replace(is_unfit, "\u{fffd}")
}
