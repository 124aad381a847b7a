//go:build !noasm

#include "textflag.h"

TEXT ·Prefetch(SB), NOSPLIT, $0-24
	MOVD memory_base+0(FP), R0
	MOVD memory_len+8(FP), R1

line:
	PRFM (R0), PLDL1KEEP
	ADD  $64, R0
	SUBS $64, R1
	BGT  line
	RET
