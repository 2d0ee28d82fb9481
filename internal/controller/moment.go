package controller

import (
	"hash/maphash"
	"time"
)

var momentSeed = maphash.MakeSeed()

// UntilMoment gives each name a fixed moment in the period, so that periodic work that began together spreads evenly.
func UntilMoment(name string, period time.Duration, now time.Time) time.Duration {
	offset := time.Duration(maphash.String(momentSeed, name)>>1) % period
	return period - (time.Duration(now.UnixNano())+offset)%period
}
