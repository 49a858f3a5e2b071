// Package delivery drives one profile on one cluster toward its render.
//
// A pass takes up a new render if there is a good one, plans, records its
// intent, applies, prunes, repairs, records the result and reports. It never
// waits: whatever is outstanding becomes a hold, which an event or a timer
// ends, and a pass in which nothing is due makes no request at all.
package delivery
