package engine

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/arrowfit/arrowfit/internal/option"
	"github.com/arrowfit/arrowfit/internal/storage"
	"github.com/arrowfit/arrowfit/model"
)

// RefuseOverwrite returns an option.Error if any of outputs is one of inputs, or
// would be read as part of an input directory or glob.
func RefuseOverwrite(inputs []string, outputs ...string) error {
	if err := refuseSameFile(inputs, outputs); err != nil {
		return err
	}
	for _, output := range outputs {
		for _, input := range inputs {
			if isFilePath(output) && isFilePath(input) && storage.WouldSelect(input, output) {
				return option.Errorf("the output %s is or would become one of the inputs, since %s selects it: write it elsewhere", output, input)
			}
		}
	}
	return nil
}

func refuseSameFile(inputs, outputs []string) error {
	for _, output := range outputs {
		for _, input := range inputs {
			if isFilePath(output) && isFilePath(input) && storage.Same(input, output) {
				return option.Errorf("%s is one of the inputs, and would be overwritten: choose another name", output)
			}
		}
	}
	return nil
}

func isFilePath(path string) bool { return path != "" && path != "-" }

// maxPlaceholderBytes is the size up to which a file of one line is not taken for data.
const maxPlaceholderBytes = 64

// OutputKind recognises the files that one kind of output may replace.
type OutputKind struct {
	name      string
	extension string
	magics    []string
}

// The kinds of output whose name does not determine their format.
var (
	// ModelOutput includes checkpoints, and the parts of sharded training, which start with a JSON header.
	ModelOutput = OutputKind{"an arrowfit model", model.Extension, []string{model.Magic, `{"worker":`}}
	// ONNXOutput starts with the protobuf tag of ModelProto.ir_version.
	ONNXOutput = OutputKind{"an ONNX model", ".onnx", []string{"\x08"}}
)

// RefuseOtherKind returns an option.Error if output would replace a file of another
// kind, such as a table. A file that cannot be read is left for Create to report.
func (k OutputKind) RefuseOtherKind(ctx context.Context, output string) error {
	isDescriptor := strings.HasPrefix(output, "/dev/fd/") || output == "/dev/stdout"
	if !isFilePath(output) || isDescriptor || strings.EqualFold(path.Ext(output), k.extension) {
		return nil
	}
	object, err := storage.Stat(ctx, output)
	if err != nil || object.Size <= 0 {
		return nil
	}
	file, err := storage.Open(ctx, object)
	if err != nil {
		return nil
	}
	defer file.Close()
	buffer := make([]byte, maxPlaceholderBytes)
	count, _ := file.ReadAt(buffer, 0)
	head := string(buffer[:count])
	isPlaceholder := object.Size <= maxPlaceholderBytes && !strings.ContainsAny(strings.TrimSpace(head), "\r\n")
	if isPlaceholder || slices.ContainsFunc(k.magics, func(magic string) bool { return strings.HasPrefix(head, magic) }) {
		return nil
	}
	return option.Errorf("%s exists and is not %s: choose another name, or delete it first", output, k.name)
}
