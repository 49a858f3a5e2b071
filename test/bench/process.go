package main

import (
	"context"
	"time"

	"github.com/prometheus/procfs"
)

func processStatus(pid int) (procfs.ProcStatus, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return procfs.ProcStatus{}, err
	}
	return process.NewStatus()
}

func residentMiB(pid int) (float64, error) {
	status, err := processStatus(pid)
	return float64(status.VmRSS) / (1 << 20), err
}

func peakMiB(pid int) (float64, error) {
	status, err := processStatus(pid)
	return float64(status.VmHWM) / (1 << 20), err
}

func cpuSeconds(pid int) (float64, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0, err
	}
	stat, err := process.Stat()
	return stat.CPUTime(), err
}

// awaitIdleProcess waits for a second in which a process uses less than a twentieth of a core.
func awaitIdleProcess(ctx context.Context, pid int) error {
	for before := -1.0; ; {
		used, err := cpuSeconds(pid)
		if err != nil || used-before < 0.05 {
			return err
		}
		before = used
		if err := pause(ctx, time.Second); err != nil {
			return err
		}
	}
}
