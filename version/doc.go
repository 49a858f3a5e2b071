// Package version says which build of Mooring this is.
package version
