//! Numbers such as `-12.375`, read as one word. Their signs and lengths are too random for branches.

const ONES: u64 = u64::from_le_bytes([1; 8]);

/// Four to eight bytes after any minus: digits on both sides of one mark, with no padding.
#[derive(Clone, Copy)]
pub(super) struct ShortDecimal {
    /// A digit in each byte, and the last in the highest.
    digits: u64,
    /// How many of them lie before the mark, and after it.
    whole: usize,
    places: usize,
    starts_with_zero: bool,
    is_negative: bool,
}

impl ShortDecimal {
    #[inline(always)]
    pub(super) fn of(cell: &str, mark: u8) -> Option<Self> {
        let is_negative = *cell.as_bytes().first()? == b'-';
        let unsigned = &cell.as_bytes()[usize::from(is_negative)..];
        let (len, spare) = (unsigned.len(), 8usize.checked_sub(unsigned.len())?);
        let half = |bytes: &[u8; 4]| u64::from(u32::from_le_bytes(*bytes));
        let word = half(unsigned.first_chunk()?) | half(unsigned.last_chunk()?) << (8 * (len - 4));
        // A digit becomes 0 to 9, and adding 0x76 carries anything greater into the high bit.
        let digits = (word ^ (ONES * u64::from(b'0'))) << (8 * spare);
        let others = (digits.wrapping_add(ONES * 0x76) | digits) & (ONES << 7);
        if !others.is_power_of_two() {
            return None;
        }
        let at = others.trailing_zeros() as usize / 8;
        let (whole, places, starts_with_zero) = (at - spare, 7 - at, unsigned[0] == b'0');
        let is_padded = starts_with_zero & (whole > 1);
        if (unsigned[whole] != mark) | (whole == 0) | (places == 0) | is_padded {
            return None;
        }
        let before = (1 << (8 * at)) - 1;
        let digits = digits & !before << 8 | (digits & before) << 8;
        Some(Self { digits, whole, places, starts_with_zero, is_negative })
    }

    /// Whether the mark may set off thousands instead.
    #[inline(always)]
    pub(super) fn could_group(self) -> bool {
        (self.places == 3) & (self.whole <= 3) & !self.starts_with_zero
    }

    /// The digits and the power of ten are exact, so their quotient is rounded as it should be.
    #[inline(always)]
    pub(super) fn value(self) -> f64 {
        const TENS: [f64; 8] = [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7];
        let pairs = (10 * self.digits + (self.digits >> 8)) & 0x00ff_00ff_00ff_00ff;
        let fours = (100 * pairs + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
        let number = 10_000 * fours as u32 + (fours >> 32) as u32;
        let size = f64::from(number) / TENS[self.places];
        f64::from_bits(size.to_bits() | u64::from(self.is_negative) << 63)
    }
}
