//! When each of an entry's steps began and ended.

use std::num::NonZeroU32;

use super::status::Step;
use crate::foundation::time::Nanos;

#[derive(Clone, Copy)]
pub(super) enum Moment {
    Began,
    Ended,
}

/// By [`Moment`] and then by [`Step`], counted from the start of the teardown.
///
/// Touching fresh memory is much of what a large teardown costs, so times that fit in 32 bits, which
/// is about four seconds, are kept in that.
#[derive(Clone)]
pub(super) enum StepTimes {
    /// Each is one more than its time, or the largest number for none.
    Short([[NonZeroU32; 4]; 2]),
    Long(Box<[[Option<Nanos>; 4]; 2]>),
}

impl StepTimes {
    pub(super) const NONE: Self = Self::Short([[NonZeroU32::MAX; 4]; 2]);

    pub(super) fn get(&self, moment: Moment, step: Step) -> Option<Nanos> {
        self.all(moment)[step as usize]
    }

    /// By [`Step`].
    pub(super) fn all(&self, moment: Moment) -> [Option<Nanos>; 4] {
        match self {
            Self::Short(times) => times[moment as usize]
                .map(|time| (time != NonZeroU32::MAX).then(|| Nanos::from(time.get() - 1))),
            Self::Long(times) => times[moment as usize],
        }
    }

    #[inline]
    pub(super) fn set(&mut self, moment: Moment, step: Step, time: Nanos) {
        self.set_at(moment, step as usize, time);
    }

    /// These times on a clock that reads `shift` more.
    pub(super) fn shifted(&self, shift: i64) -> Self {
        let mut shifted = Self::NONE;
        for moment in [Moment::Began, Moment::Ended] {
            for (step, time) in self.all(moment).iter().enumerate() {
                if let Some(time) = time {
                    shifted.set_at(moment, step, time.saturating_add_signed(shift));
                }
            }
        }
        shifted
    }

    #[inline]
    fn set_at(&mut self, moment: Moment, step: usize, time: Nanos) {
        match self {
            Self::Short(times) if time < Nanos::from(u32::MAX - 1) => {
                times[moment as usize][step] = NonZeroU32::MIN.saturating_add(time as u32);
            }
            Self::Short(_) => self.lengthen(moment, step, time),
            Self::Long(times) => times[moment as usize][step] = Some(time),
        }
    }

    #[cold]
    fn lengthen(&mut self, moment: Moment, step: usize, time: Nanos) {
        let mut times = Box::new([self.all(Moment::Began), self.all(Moment::Ended)]);
        times[moment as usize][step] = Some(time);
        *self = Self::Long(times);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIMIT: Nanos = u32::MAX as Nanos;

    #[test]
    fn times_around_the_limit_of_32_bits_are_exact_and_keep_the_earlier_ones() {
        for time in [0, 1, LIMIT - 2, LIMIT - 1, LIMIT, LIMIT + 1, Nanos::MAX] {
            let mut times = StepTimes::NONE;
            times.set(Moment::Began, Step::Shutdown, 0);
            times.set(Moment::Ended, Step::Shutdown, time);
            times.set(Moment::Began, Step::Drop, 7);

            assert_eq!(times.all(Moment::Began), [Some(0), None, None, Some(7)]);
            assert_eq!(times.all(Moment::Ended), [Some(time), None, None, None]);
        }
    }

    #[test]
    fn a_shift_crosses_the_limit_both_ways_and_stops_at_zero() {
        let mut times = StepTimes::NONE;
        times.set(Moment::Began, Step::Release, 5);
        let later = times.shifted(LIMIT as i64);

        let began = |times: &StepTimes| times.get(Moment::Began, Step::Release);
        assert_eq!(began(&later), Some(LIMIT + 5));
        assert_eq!(began(&later.shifted(-(LIMIT as i64))), Some(5));
        assert_eq!(began(&times.shifted(-6)), Some(0));
        assert_eq!(later.all(Moment::Ended), [None; 4]);
    }
}
