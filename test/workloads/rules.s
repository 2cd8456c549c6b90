# Code that is never run. Each label marks an instruction whose unwind rule a test looks up.
	.intel_syntax noprefix
	.text

	.cfi_startproc
	.cfi_def_cfa_offset 1 << 30
huge_frame: nop
	.cfi_offset rbp, -40000
saved_too_far: nop
	.cfi_escape 0x0e, 0x80, 0x80, 0x80, 0x80, 0x10  # def_cfa_offset 1 << 32
beyond_32_bits: nop
	.cfi_escape 0x0f, 5, 0x77, 40, 0x06, 0x23, 8  # *(rsp + 40) + 8
cfa_in_memory: nop
	.cfi_escape 0x0f, 10, 0x77, 8, 0x79, 0, 0x38, 0x1e, 0x22, 0x06, 0x23, 8  # *(rsp + 8 + r9 * 8) + 8
cfa_by_index: nop
	.cfi_escape 0x0f, 4, 0x77, 40, 0x06, 0x06  # **(rsp + 40)
strange_expression: ret
	.cfi_endproc

	.cfi_startproc
	push rbp
	.cfi_def_cfa_offset 16
	.cfi_offset rbp, -16
	.cfi_remember_state
	pop rbp
	.cfi_def_cfa_offset 8
	.cfi_restore rbp
	ret
	.cfi_restore_state
state_restored: ud2
	.cfi_endproc

	.cfi_startproc
	.cfi_escape 0x0b  # restore_state, with none remembered
strange_instruction: ret
	.cfi_endproc

	.cfi_startproc
after_damage: ret
	.cfi_endproc

# From here on there are no tables.
	.macro function name
	.type \name, @function
\name:
	.endm

function with_frame
	push rbp
	mov rbp, rsp
	sub rsp, rdi
bare_with_frame: call rsi
	leave
	ret

function without_frame
	push rbx
	push rbp
	sub rsp, 24
	mov rbp, rsp
bare_without_frame: call rsi
	add rsp, 24
	pop rbp
	pop rbx
	ret

function with_switch
	push rbx
	jmp rax
bare_switch_case: call rsi
	pop rbx
	ret

function no_return
	push rax
	call rsi
bare_after_no_return: mov eax, 1
	ret

function unbalanced
	push rax
bare_unbalanced: inc eax
	ret

function switches_stack
	mov rsp, rdi
bare_switched_stack: call rsi
	ud2

	.section .note.GNU-stack, "", @progbits
