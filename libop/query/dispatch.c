// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/query/dispatch.h"

#include <fnmatch.h>

#include "libop/elf/demangle.h"
#include "libop/query/plain_name.h"

/*
 * Each list holds globs, separated by blanks. They name what runs bytecode, makes a call, or sets up
 * and takes down its frame. Work that a program could avoid by other means is not listed.
 */
static const char python[] =
	"_PyEval_EvalFrame* PyEval_EvalFrame* _PyEval_Vector _PyEval_EvalCode* PyEval_EvalCode* "
	"_PyEval_MakeFrameVector _PyEvalFramePushAndInit* _PyEvalFrameClearAndPop "
	"_PyEval_FrameClearAndPop _PyFrame_Clear* _PyFrame_Push* _PyFrame_New_NoTrack "
	"_PyThreadState_PushFrame _PyThreadState_PopFrame initialize_locals clear_thread_frame "
	"frame_dealloc _TAIL_CALL_* py_trampoline_evaluator "
	"PyObject_Vectorcall* _PyObject_Vectorcall* PyVectorcall_Call _PyVectorcall_Call "
	"_Py_VectorCall* PyObject_Call PyObject_Call[FMNO]* _PyObject_Call* _PyObject_FastCall* "
	"_PyObject_MakeTpCall _PyFunction_Vectorcall function_code_fastcall call_function "
	"do_call_core trace_call_function object_vacall method_vectorcall* cfunction_vectorcall_* "
	"cfunction_call PyCFunction_Call vectorcall_method vectorcall_unbound vectorcall_maybe "
	"type_call slot_tp_* slot_nb_* slot_sq_* slot_mp_* slot_am_* "
	"gen_send gen_send_ex* gen_iternext _PyGen_Send PyGen_am_send PyIter_Send";

static const char java[] = "JavaCalls::call* os::os_exception_wrapper";

static const char javascript[] =
	"Builtins_*Trampoline* Builtins_*Handler Builtins_JSEntry Builtins_JSConstructEntry "
	"Builtins_JSRunMicrotasksEntry Builtins_CEntry_* Builtins_Call* Builtins_Construct* "
	"Builtins_JS*ConstructStub* Builtins_*JSToWasmWrapper* Builtins_WasmToJsWrapper* "
	"Builtins_InterpreterPushArgs* Builtins_InterpreterEnterAt* Builtins_Baseline* "
	"Builtins_AdaptorWithBuiltinExitFrame* v8::internal::Invoke v8::internal::Execution::Call";

static const char ruby[] =
	"vm_exec vm_exec_core vm_exec_loop rb_vm_exec vm_sendish vm_call_* vm_call0_* rb_vm_call* "
	"vm_push_frame vm_pop_frame vm_invoke_* rb_vm_invoke_* vm_yield* invoke_block* "
	"invoke_iseq_block_from_c rb_yield* rb_call0 rb_funcall* ractor_safe_call_cfunc_* "
	"call_cfunc_* rb_block_call* rb_proc_call* rb_class_new_instance* rb_obj_call_init* "
	"rb_ensure rb_protect rb_rescue* rb_vrescue2 rb_catch_obj";

static const char php[] = "execute_ex zend_execute execute_internal ZEND_*_HANDLER "
			  "zend_*_helper_SPEC* zend_call_function zend_call_known_function";

/* The entries of a perf map that stand for the same things. */
static const char python_map[] = "py::*";
static const char java_map[] = "Interpreter call_stub StubRoutines* I2C/C2I*";
static const char javascript_map[] = "BytecodeHandler:* Builtin:*Trampoline* Builtin:JSEntry";

static const struct {
	const char *in_file, *in_map;
} dispatchers[OP_LANGUAGE_COUNT] = {
	[OP_LANGUAGE_PYTHON] = { python, python_map },
	[OP_LANGUAGE_JAVA] = { java, java_map },
	[OP_LANGUAGE_JAVASCRIPT] = { javascript, javascript_map },
	[OP_LANGUAGE_WASM] = { javascript, javascript_map },
	[OP_LANGUAGE_RUBY] = { ruby, "" },
	[OP_LANGUAGE_PHP] = { php, "" },
};

static bool is_listed(const char *globs, const char *name)
{
	while (*globs) {
		size_t length = strcspn(globs, " ");
		char glob[64];

		if (*globs == *name) {
			snprintf(glob, sizeof(glob), "%.*s", (int)length, globs);
			if (!fnmatch(glob, name, 0))
				return true;
		}
		globs += length + !!globs[length];
	}
	return false;
}

struct op_error *op_dispatch_languages(const struct op_symbol *symbol, uint8_t *languages)
{
	op_auto_buffer struct op_buffer name = { 0 };
	bool generated = symbol->flags & OP_SYMBOL_JIT;

	*languages = 0;
	/* HotSpot's reader names the stub through which native code enters Java. */
	if (symbol->flags & OP_SYMBOL_RUNTIME) {
		*languages = !strcmp(symbol->name, "[call stub]") << OP_LANGUAGE_JAVA;
		return NULL;
	}
	if (generated) {
		op_put_text(&name, symbol->mangled);
	} else {
		/* A compiler names the parts and clones of a function "NAME.cold" and the like. */
		op_auto_free char *whole = strndup(symbol->mangled, strcspn(symbol->mangled, "."));

		OP_TRY_ALLOC(whole);

		op_auto_free char *demangled = op_demangle(whole);

		op_plain_name(&name, demangled ?: whole, false);
	}
	for (int i = 0; i < OP_LANGUAGE_COUNT; i++)
		if (is_listed(generated ? dispatchers[i].in_map : dispatchers[i].in_file,
			      op_buffer_text(&name)))
			*languages |= 1U << i;
	return op_buffer_error(&name);
}
