// Package process runs child processes whose output goes to a log file and
// which, on Linux, die with their parent however it ends.
package process
