// Package browser tests `mooring ui` in headless Chromium, against real API
// servers. The tests have the build tag browser, and `make test-browser` runs them.
//
// Chromium is the program named by MOORING_CHROMIUM, or else is looked for on
// PATH. If MOORING_SCREENSHOTS names a folder, pictures of the views go there.
package browser
