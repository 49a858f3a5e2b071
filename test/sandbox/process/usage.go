package process

import (
	"github.com/prometheus/procfs"
)

func statusOf(pid int) (procfs.ProcStatus, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return procfs.ProcStatus{}, err
	}
	return process.NewStatus()
}

// ResidentMiB returns the memory that a process has now.
func ResidentMiB(pid int) (float64, error) {
	status, err := statusOf(pid)
	return float64(status.VmRSS) / (1 << 20), err
}

// PeakMiB returns the most that it has had.
func PeakMiB(pid int) (float64, error) {
	status, err := statusOf(pid)
	return float64(status.VmHWM) / (1 << 20), err
}

// CPUSeconds returns the processor time that it has used.
func CPUSeconds(pid int) (float64, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0, err
	}
	stat, err := process.Stat()
	return stat.CPUTime(), err
}
