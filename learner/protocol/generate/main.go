// Command generate compiles a .proto file that has no imports to Go, without protoc.
// It is a module of its own so that its tools stay out of arrowfit's requirements.
package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path"
	"path/filepath"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/pluginpb"
)

func main() {
	copyComments := flag.Bool("comments", true, "copy the file's comments into the Go code")
	flag.Parse()
	if flag.NArg() != 2 {
		log.Fatal("usage: generate [-comments=false] DIRECTORY QUALIFIED/NAME.proto")
	}
	if err := generateCode(flag.Arg(0), flag.Arg(1), *copyComments); err != nil {
		log.Fatal(err)
	}
}

// generateCode compiles the file in directory that has the base name of name.
// Protobuf registers files by name for the whole program, so name must be qualified.
func generateCode(directory, name string, copyComments bool) error {
	compiler := protocompile.Compiler{
		Resolver: &protocompile.SourceResolver{Accessor: func(file string) (io.ReadCloser, error) {
			return os.Open(filepath.Join(directory, path.Base(file)))
		}},
	}
	if copyComments {
		compiler.SourceInfoMode = protocompile.SourceInfoStandard
	}
	files, err := compiler.Compile(context.Background(), name)
	if err != nil {
		return err
	}
	request, err := proto.Marshal(&pluginpb.CodeGeneratorRequest{
		FileToGenerate: []string{name},
		ProtoFile:      []*descriptorpb.FileDescriptorProto{protodesc.ToFileDescriptorProto(files[0])},
	})
	if err != nil {
		return err
	}
	for _, tool := range []string{"protoc-gen-go", "protoc-gen-go-grpc"} {
		if err := runTool(tool, request, directory); err != nil {
			return fmt.Errorf("%s: %w", tool, err)
		}
	}
	return nil
}

func runTool(tool string, request []byte, directory string) error {
	cmd := exec.Command("go", "tool", tool)
	cmd.Stdin = bytes.NewReader(request)
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return err
	}
	var response pluginpb.CodeGeneratorResponse
	if err := proto.Unmarshal(output, &response); err != nil {
		return err
	}
	if response.Error != nil {
		return errors.New(response.GetError())
	}
	for _, file := range response.File {
		if err := os.WriteFile(filepath.Join(directory, path.Base(file.GetName())), []byte(file.GetContent()), 0o644); err != nil {
			return err
		}
	}
	return nil
}
