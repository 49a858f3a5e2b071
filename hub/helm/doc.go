// Package helm renders charts with Helm's engine, and keeps real Helm releases
// around objects that the ordinary plan and applier deliver.
//
// Helm's own actions block until they finish, write past any inventory, and
// cannot resume. So a chart renders to its objects and two milestones, and the
// plan puts the objects between them. Reaching a milestone writes Helm's
// record and runs its hooks. All progress is kept in that record, so a step
// returns as soon as it would have to wait, and any hub can go on from there.
package helm
