// Package onnxpb holds the Go types that are generated from onnx.proto.
package onnxpb

//go:generate go run -C ../../../protocol/generate . -comments=false ../../onnx/internal/onnxpb arrowfit/onnx/onnx.proto
