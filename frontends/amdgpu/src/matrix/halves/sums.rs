//! The sums, written once for vectors of either width. The module that expands them names their steps, and says in
//! `PARTS` how many vectors make a row.

macro_rules! sums {
    ($features:literal) => {
        use std::arch::x86_64::*;

        use bytemuck::{cast, cast_slice};
        use wavecheck_ir::Plane;

        use super::{Factor, ROOM, RUNS, Row, Steps};
        use crate::matrix::sum::{COLUMNS, Sum};
        use crate::matrix::{Elements, Position, Product};

        #[target_feature(enable = $features)]
        pub(super) fn multiply(product: &Product, planes: &[&Plane], results: &mut [u32]) -> bool {
            ROOM.with_borrow_mut(|room| {
                let (([a, b], steps), sum) = (&mut **room, product.sum);
                if !(read_factor(sum, &product.a, planes, a, true) & read_factor(sum, &product.b, planes, b, false)) {
                    return false;
                }
                let (m, k) = (product.matrix.m as usize, product.matrix.k as usize);
                let across = (product.matrix.n as usize).div_ceil(COLUMNS);
                let tiles = product.c.positions.chunks_exact(m * COLUMNS).zip(product.d.chunks_exact(m * COLUMNS));
                for (tile, (c, d)) in tiles.enumerate() {
                    let (of_a, of_b) = (tile / across * m * k..(tile / across + 1) * m * k, tile * k..(tile + 1) * k);
                    let mut rows = Rows { planes, results, c, d, m, is_usual: true };
                    match sum {
                        Sum::Fused { .. } => {
                            let a = (&cast_slice(&a.singles)[of_a.clone()], &cast_slice(&a.paired_exponents)[of_a]);
                            let b = (&b.singles[of_b.clone()], &b.exponents[of_b]);
                            if m == 16 { rows.fuse::<16>(a, b, steps) } else { rows.fuse::<32>(a, b, steps) }
                        }
                        Sum::Pairwise { flushes, .. } => {
                            rows.pair(&cast_slice(&a.singles)[of_a], &b.singles[of_b], flushes)
                        }
                        _ => rows.chain(&cast_slice(&a.doubles)[of_a], &b.doubles[of_b]),
                    }
                    if !rows.is_usual {
                        return false;
                    }
                }
                true
            })
        }

        /// False if the sum needs finite elements, and one is not.
        #[target_feature(enable = $features)]
        #[inline]
        fn read_factor(sum: Sum, elements: &Elements, planes: &[&Plane], factor: &mut Factor, is_a: bool) -> bool {
            let runs = elements.positions.as_chunks::<COLUMNS>().0.iter().take(RUNS).map(|[first, ..]| {
                low_halves(row(planes, *first).map(|it| shr_by(cast(it), word(first.shift.into()))))
            });
            if sum == Sum::Unknown {
                runs.zip(&mut factor.doubles).for_each(|(run, doubles)| *doubles = cast(widened(from_halves(run))));
                return true;
            }
            let (half, mut largest) = (|bits: i16| _mm256_set1_epi16(bits), _mm256_setzero_si256());
            for (nth, mut run) in runs.enumerate() {
                let field = _mm256_and_si256(run, half(0x7c00));
                if matches!(sum, Sum::Pairwise { flushes: true, .. }) {
                    run = _mm256_andnot_si256(_mm256_cmpeq_epi16(field, half(0)), run);
                }
                factor.singles[nth] = cast(from_halves(run));
                if let Sum::Fused { .. } = sum {
                    largest = _mm256_max_epi16(largest, field);
                    let own = _mm256_sub_epi16(_mm256_max_epi16(_mm256_srli_epi16::<10>(field), half(1)), half(15));
                    let is_zero = _mm256_cmpeq_epi16(_mm256_and_si256(run, half(0x7fff)), half(0));
                    let own = _mm256_blendv_epi8(own, half(-126), is_zero);
                    if is_a {
                        let paired = sign_extended(own).map(|it| or(shl::<16>(it), and(it, word(0xffff))));
                        factor.paired_exponents[nth] = cast(paired);
                    } else {
                        factor.exponents[nth] = own;
                    }
                }
            }
            _mm256_movemask_epi8(_mm256_cmpeq_epi16(largest, half(0x7c00))) == 0
        }

        #[inline(always)]
        fn row(planes: &[&Plane], first: Position) -> [Singles; PARTS] {
            bytemuck::pod_read_unaligned(cast_slice(&first.onward(planes)[..COLUMNS]))
        }

        #[inline(always)]
        fn parts<T: bytemuck::Pod>(row: Row) -> [T; PARTS] {
            cast(row)
        }

        /// The `m` rows of one tile of `C` and `D`. Each sum takes `A` by `k` and row, and the tile of `B` by `k`.
        struct Rows<'a> {
            planes: &'a [&'a Plane],
            results: &'a mut [u32],
            c: &'a [Position],
            d: &'a [Position],
            m: usize,
            is_usual: bool,
        }

        impl Rows<'_> {
            #[inline(always)]
            fn read(&self, i: usize) -> [Singles; PARTS] {
                row(self.planes, self.c[i * COLUMNS])
            }

            #[inline(always)]
            fn write(&mut self, i: usize, totals: [Singles; PARTS]) {
                self.results[self.d[i * COLUMNS].word.into()..][..COLUMNS].copy_from_slice(cast_slice(&totals));
            }

            /// Several rows at a time, which gives the host eight sums that do not wait for one another.
            #[target_feature(enable = $features)]
            fn chain(&mut self, a: &[f64], b: &[[Row; 2]]) {
                const AT_ONCE: usize = 4 / PARTS;
                for i in (0..self.m).step_by(AT_ONCE) {
                    let mut sums = [[double(0.0); 2 * PARTS]; AT_ONCE];
                    (0..AT_ONCE).for_each(|nth| sums[nth] = widened(self.read(i + nth)));
                    let mut at = i;
                    for y in b {
                        let y: [Doubles; 2 * PARTS] = cast(*y);
                        for (sums, &x) in sums.iter_mut().zip(&a[at..at + AT_ONCE]) {
                            (0..2 * PARTS).for_each(|j| sums[j] = fma_doubles(double(x), y[j], sums[j]));
                        }
                        at += self.m;
                    }
                    for (i, sums) in (i..).zip(sums) {
                        self.write(i, narrowed(sums).map(|it| with_default_nans(it)));
                    }
                }
            }

            /// A single holds any product of halves exactly, and no sum of those is subnormal.
            #[target_feature(enable = $features)]
            fn pair(&mut self, a: &[f32], b: &[Row], flushes: bool) {
                let (m, least) = (self.m, single(if flushes { f32::MIN_POSITIVE } else { 0.0 }));
                for i in 0..m {
                    let mut totals = self.read(i).map(|it| zero_below(it, least));
                    for (group, y) in b.as_chunks::<4>().0.iter().enumerate() {
                        let x = |k: usize| single(a[(4 * group + k) * m + i]);
                        for (j, total) in totals.iter_mut().enumerate() {
                            let plus = |k: usize, sum| fma(x(k), parts(y[k])[j], sum);
                            *total = add(*total, add(plus(1, plus(0, single(0.0))), plus(3, plus(2, single(0.0)))));
                        }
                    }
                    self.write(i, totals.map(|it| with_default_nans(it)));
                }
            }

            /// Each step goes over all the rows, since one row's steps wait for one another. The host's own conversion
            /// to an integer cuts a product that has been scaled.
            #[target_feature(enable = $features)]
            #[inline(never)]
            fn fuse<const M: usize>(
                &mut self,
                (a, of_a): (&[f32], &[i32]),
                (b, of_b): (&[Row], &[__m256i]),
                Steps { totals, tops, sums }: &mut Steps,
            ) {
                let totals: &mut [[Singles; PARTS]; RUNS] = bytemuck::cast_mut(totals);
                let [tops, sums]: [&mut [[Words; PARTS]; RUNS]; 2] = [tops, sums].map(bytemuck::cast_mut);
                // Any total that is not zero must be from 2^-90 to 2^100, so that no step leaves the normal singles.
                let (mut least, mut most) = (word(37 << 23), word(227 << 23));
                for (i, totals) in totals[..M].iter_mut().enumerate() {
                    *totals = self.read(i);
                    for total in *totals {
                        let size = and(cast(total), word(i32::MAX));
                        (least, most) = (min_unsigned(least, add_words(size, word(-1))), max_unsigned(most, size));
                    }
                }
                self.is_usual =
                    cast::<_, [[i32; COLUMNS / PARTS]; 2]>([least, most]) == [[37 << 23; _], [227 << 23; _]];

                let (a, of_a) = (a.as_chunks::<M>().0.as_chunks::<8>().0, of_a.as_chunks::<M>().0.as_chunks::<8>().0);
                let columns = b.as_chunks::<8>().0.iter().zip(of_b.as_chunks::<8>().0);
                for ((x, of_x), (y, of_y)) in a.iter().zip(of_a).zip(columns) {
                    for i in 0..M {
                        let exponent = |k: usize| _mm256_add_epi16(_mm256_set1_epi32(of_x[k][i]), of_y[k]);
                        tops[i] = sign_extended((1..8).fold(exponent(0), |top, k| _mm256_max_epi16(top, exponent(k))));
                    }
                    for j in 0..PARTS {
                        let y: [Singles; 8] = y.map(|row| parts(row)[j]);
                        for i in 0..M {
                            // Below twice the least exponent of a half, all the products are zero.
                            let scale = power(sub_words(word(24), max_signed(tops[i][j], word(-28))));
                            let term = |k: usize| cut(mul(mul(single(x[k][i]), y[k]), scale));
                            sums[i][j] = (1..8).fold(term(0), |sum, k| add_words(sum, term(k)));
                        }
                    }
                    for i in 0..M {
                        (0..PARTS).for_each(|j| totals[i][j] = add_aligned(totals[i][j], sums[i][j], tops[i][j]));
                    }
                }
                (0..M).for_each(|i| self.write(i, totals[i]));
            }
        }

        #[target_feature(enable = $features)]
        #[inline]
        fn power(exponent: Words) -> Singles {
            cast(shl::<23>(add_words(exponent, word(127))))
        }

        /// Adds sums that have 24 bits of fraction. The exact total has 38 bits, so it is made of two singles that each
        /// hold their part exactly, and their sum rounds once.
        #[target_feature(enable = $features)]
        #[inline]
        fn add_aligned(total: Singles, sum: Words, exponent: Words) -> Singles {
            let own = sub_words(shr::<24>(shl::<1>(cast(total))), word(127));
            let top = max_signed(max_signed(exponent, word(-90)), own);
            let behind = sub_words(top, exponent);
            let whole = add_words(sar_by(sum, behind), floor_to_words(mul(total, power(sub_words(word(24), top)))));
            // The products keep seven bits more than the total does.
            let beyond = max_signed(behind, word(7));
            let kept = sar_by(sum, sub_words(beyond, word(7)));
            let fraction = and(shl_by(kept, sub_words(beyond, behind)), word(127));
            let low = or(shl::<7>(and(whole, word(255))), fraction);
            let rounded = fma(to_singles(sar::<8>(whole)), single(32768.0), to_singles(low));
            mul(rounded, power(sub_words(top, word(31))))
        }
    };
}
