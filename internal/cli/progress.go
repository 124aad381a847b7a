package cli

import (
	"cmp"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/arrowfit/arrowfit"
)

// progressBar draws the current phase on the terminal. A nil one draws nothing.
type progressBar struct {
	mutex sync.Mutex
	phase string
	bar   *progressbar.ProgressBar
}

func (p *progressBar) update(now arrowfit.Progress) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.bar == nil || now.Phase != p.phase {
		p.erase()
		p.phase = now.Phase
		p.bar = newPhaseBar(now)
	}
	if now.Phase == "training" {
		p.bar.Describe(fmt.Sprintf("training, loss %.4f", now.Loss))
	}
	_ = p.bar.Set64(now.Done) // a bar that cannot be drawn is no reason to stop
}

// newPhaseBar returns a bar that fits in 80 columns. It counts fits, and rows whose total is unknown.
func newPhaseBar(progress arrowfit.Progress) *progressbar.ProgressBar {
	options := []progressbar.Option{
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetDescription(progress.Phase),
		progressbar.OptionSetWidth(24),
		progressbar.OptionThrottle(80 * time.Millisecond),
		progressbar.OptionClearOnFinish(),
		progressbar.OptionSetSpinnerChangeInterval(0),
	}
	if progress.Total == 0 || progress.Phase == "comparing" {
		options = append(options, progressbar.OptionShowCount())
	}
	const spinner = -1
	return progressbar.NewOptions64(cmp.Or(progress.Total, spinner), options...)
}

func (p *progressBar) clear() {
	if p != nil {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		p.erase()
	}
}

func (p *progressBar) erase() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}

// underProgress is standard error, with the bar wiped before each line.
type underProgress struct{ progress *progressBar }

func (u underProgress) Write(line []byte) (int, error) {
	u.progress.clear()
	return os.Stderr.Write(line)
}
