# SPDX-License-Identifier: GPL-2.0-or-later
AM_CPPFLAGS = -include config.h -I$(srcdir) $(POPT_CFLAGS) $(ELF_CFLAGS) $(COMPRESS_CFLAGS) \
	$(CURSES_CFLAGS) $(LIBBPF_CFLAGS)
# Without errno, sqrt() is one instruction, and no program loads libm.
# Callbacks have fixed signatures, so an unused parameter says nothing.
AM_CFLAGS = -std=gnu11 -pthread -fno-math-errno -Wall -Wextra -Wno-unused-parameter -Wshadow \
	-Wvla -Wmissing-prototypes -Wstrict-prototypes -Werror=unused-result $(WERROR_CFLAGS)
# The tables of libopcodes need thousands of relocations, which take far less room when packed.
AM_LDFLAGS = -Wl,--as-needed -Wl,-z,pack-relative-relocs
ARFLAGS = cr

# Each program loads only the libraries that it calls.
OP_LIBS = libop.a $(POPT_LIBS) $(ELF_LIBS) $(COMPRESS_LIBS) $(PFM_LIBS) $(BINUTILS_LIBS) \
	$(ZYDIS_LIBS) $(LIBBPF_LIBS) -lm
LDADD = libutils.a $(OP_LIBS)
UNIT_LIBS = libdaemon.a $(LDADD) $(CAP_LIBS) $(CMOCKA_LIBS)

noinst_LIBRARIES = libop.a libdaemon.a libutils.a
libop_a_SOURCES = \
	libop/arch/code_window.c libop/arch/code_window.h libop/arch/disasm.h libop/arch/elf.h \
	libop/arch/insn.h libop/arch/kernel.h libop/arch/native.h libop/arch/rule.h \
	libop/arch/unwind.h libop/arch/vdso.h \
	libop/arch/x86/abi.c libop/arch/x86/calls.c libop/arch/x86/decode.h \
	libop/arch/x86/disasm.c libop/arch/x86/elf.c libop/arch/x86/follow.c libop/arch/x86/insn.c \
	libop/arch/x86/kernel.c libop/arch/x86/machine.h libop/arch/x86/path.c \
	libop/arch/x86/path.h libop/arch/x86/sweep.c libop/arch/syscall.h \
	libop/arch/x86/sljit.c libop/arch/x86/sljit.h libop/arch/x86/syscall.c \
	libop/arch/x86/vdso.c \
	libop/base/buffer.c libop/base/buffer.h libop/base/cgroup.c libop/base/cgroup.h \
	libop/base/cleanup.h libop/base/clock.c libop/base/clock.h libop/base/command_line.c \
	libop/base/command_line.h libop/base/descriptors.c libop/base/descriptors.h \
	libop/base/error.c libop/base/error.h libop/base/file.c libop/base/file.h \
	libop/base/hash.h libop/base/ids.c libop/base/ids.h libop/base/map.c libop/base/map.h \
	libop/base/pid_words.c libop/base/pid_words.h libop/base/process_tree.c \
	libop/base/process_tree.h libop/base/pread.c libop/base/pread.h libop/base/program.c \
	libop/base/program.h libop/base/ration.h \
	libop/base/reader.c libop/base/reader.h libop/base/search.h libop/base/spelling.c \
	libop/base/spelling.h libop/base/strings.c libop/base/strings.h libop/base/systemd.c \
	libop/base/systemd.h libop/base/table.c \
	libop/base/table.h libop/base/text.c libop/base/text.h libop/base/thread.h \
	libop/base/units.c libop/base/units.h libop/base/vec.c libop/base/vec.h \
	libop/control/client.c libop/control/client.h libop/control/launch.c \
	libop/control/launch.h libop/control/packet.c libop/control/packet.h \
	libop/control/protocol.h libop/control/session_dir.c libop/control/session_dir.h \
	libop/debuginfo/binary.c libop/debuginfo/binary.h libop/debuginfo/debuginfod.c \
	libop/debuginfo/debuginfod.h libop/debuginfo/find.c libop/debuginfo/find.h \
	libop/debuginfo/split_dwarf.c libop/debuginfo/split_dwarf.h \
	libop/disasm/code.c libop/disasm/code.h libop/disasm/decode.c libop/disasm/decode.h \
	libop/disasm/elf_wrapper.c libop/disasm/elf_wrapper.h libop/disasm/labels.c \
	libop/disasm/labels.h libop/disasm/listing.c libop/disasm/listing.h libop/disasm/saved.c \
	libop/disasm/saved.h libop/disasm/source.c libop/disasm/source.h \
	libop/disasm/script_access.c libop/disasm/script_access.h \
	libop/driver/config.c libop/driver/config.h libop/driver/driver.c libop/driver/driver.h \
	libop/elf/ada.c libop/elf/ada.h libop/elf/debug_paths.c libop/elf/debug_paths.h \
	libop/elf/decompress.c libop/elf/decompress.h libop/elf/demangle.c libop/elf/demangle.h \
	libop/elf/dwarf_file.c libop/elf/dwarf_file.h libop/elf/dynamic.c libop/elf/dynamic.h \
	libop/elf/eh_frame.c libop/elf/eh_frame.h libop/elf/elf.c libop/elf/elf.h \
	libop/elf/embedded.c libop/elf/embedded.h libop/elf/extent.h libop/elf/go_module.c \
	libop/elf/go_module.h libop/elf/lines.c libop/elf/lines.h libop/elf/names.c \
	libop/elf/names.h libop/elf/pclntab.c libop/elf/pclntab.h libop/elf/plt.c libop/elf/plt.h \
	libop/elf/symbols.c libop/elf/symbols.h libop/elf/symtab.c libop/elf/symtab.h \
	libop/elf/variant.c libop/elf/variant.h \
	libop/event/catalog.c libop/event/catalog.h libop/event/counter.c libop/event/counter.h \
	libop/event/cpu.c libop/event/cpu.h libop/event/event.h libop/event/few_samples.c \
	libop/event/few_samples.h libop/event/model.c libop/event/model.h libop/event/spec.c \
	libop/event/spec.h \
	libop/image/anonymous.c libop/image/anonymous.h libop/image/cache.c libop/image/image.c \
	libop/image/image.h libop/image/jit_image.h libop/image/jit_names.c libop/image/mapped.c \
	libop/image/mapped.h libop/image/maps.c libop/image/maps.h \
	libop/image/needed.c libop/image/open_mapping.c \
	libop/image/open_mapping.h libop/image/ops.h libop/image/overlay.c \
	libop/image/overlay.h libop/image/safe_open.c \
	libop/image/safe_open.h libop/image/symbol_cache.c \
	libop/jit/eh_frames.c libop/jit/eh_frames.h libop/jit/files.c libop/jit/files.h \
	libop/jit/functions.c libop/jit/functions.h libop/jit/growth.c libop/jit/growth.h \
	libop/jit/names.c libop/jit/names.h libop/jit/process.c libop/jit/process.h \
	libop/kernel/bpf.c libop/kernel/bpf.h libop/kernel/image.c libop/kernel/image.h \
	libop/kernel/kallsyms.c libop/kernel/kallsyms.h libop/kernel/kcore.c libop/kernel/kcore.h \
	libop/kernel/kernel.c libop/kernel/kernel.h libop/kernel/modules.c libop/kernel/modules.h \
	libop/kernel/symbols.c libop/kernel/symbols.h libop/kernel/uevent.h \
	libop/legacy/file.c libop/legacy/file.h libop/legacy/machine.c libop/legacy/machine.h \
	libop/legacy/name.c libop/legacy/session.c libop/legacy/session.h libop/legacy/symbols.c \
	libop/legacy/symbols.h libop/legacy/tree.c libop/legacy/tree.h \
	libop/probe/body.c libop/probe/body.h libop/probe/bundle.c libop/probe/bundle.h \
	libop/probe/exits.c libop/probe/exits.h libop/probe/file.c libop/probe/file.h \
	libop/probe/kernel.c libop/probe/kernel.h libop/probe/ldcache.c libop/probe/ldcache.h \
	libop/probe/loader.c libop/probe/loader.h libop/probe/match.c libop/probe/match.h \
	libop/probe/resolve.c libop/probe/search.c libop/probe/search.h libop/probe/set.c \
	libop/probe/set.h libop/probe/spec.c libop/probe/spec.h libop/probe/symbols.c \
	libop/probe/symbols.h libop/probe/tracefs.c libop/probe/tracefs.h \
	libop/profile/coverage.c libop/profile/coverage.h \
	libop/profile/cgroup_gap.h \
	libop/profile/ident.h libop/profile/labels.c libop/profile/labels.h libop/profile/origin.h \
	libop/profile/probe_tag.h \
	libop/profile/profile.c libop/profile/profile.h libop/profile/reader.h \
	libop/profile/stack_end.h libop/profile/stats.h \
	libop/query/coverage.c libop/query/coverage.h \
	libop/query/calls.c libop/query/calltree.c libop/query/calltree.h libop/query/columns.c \
	libop/query/columns.h libop/query/compare.c libop/query/compare.h libop/query/entries.c \
	libop/query/filter.c libop/query/frames.c libop/query/health.c libop/query/identity.c \
	libop/query/identity.h libop/query/no_match.c libop/query/order.c libop/query/periods.c \
	libop/query/periods.h libop/query/plain_name.c libop/query/plain_name.h \
	libop/query/query.c libop/query/query.h libop/query/readers.c libop/query/readers.h \
	libop/query/result.c libop/query/result.h libop/query/rounding.c libop/query/rounding.h \
	libop/query/rows.c libop/query/rows.h libop/query/runtime.c libop/query/runtime.h \
	libop/query/selection.c libop/query/selection.h libop/query/sessions.c \
	libop/query/sessions.h libop/query/shorten.c libop/query/shorten.h libop/query/sides.c \
	libop/query/sides.h libop/query/stack_cure.c libop/query/stack_cure.h libop/query/steps.h \
	libop/query/switch_cost.c libop/query/switch_cost.h libop/query/symbols.c \
	libop/query/symbols.h libop/query/tally.h libop/query/task_rows.c \
	libop/query/task_rows.h libop/query/when.c libop/query/when.h \
	libop/query/words.c libop/query/definitions.c libop/query/definitions.h \
	libop/query/dispatch.c libop/query/dispatch.h libop/query/stack.c libop/query/stack.h \
	libop/query/matching.c libop/query/matching.h \
	libop/settings/daemonrc.c libop/settings/daemonrc.h libop/settings/events.c \
	libop/settings/events.h libop/settings/key_table.c libop/settings/keys.c \
	libop/settings/keys.h libop/settings/paths.c libop/settings/paths.h \
	libop/settings/settings.c libop/settings/settings.h libop/settings/stored.c \
	libop/settings/stored.h libop/settings/trust.c libop/settings/trust.h \
	libop/settings/validate.c libop/settings/validate.h \
	libop/store/block.c libop/store/block.h libop/store/commit.c libop/store/commit.h \
	libop/store/disk.c libop/store/disk.h libop/store/fields.c libop/store/fields.h \
	libop/store/format.h libop/store/load.c libop/store/load.h libop/store/processes.c \
	libop/store/processes.h libop/store/read.c \
	libop/store/read.h libop/store/retain.c libop/store/retain.h libop/store/samples.c \
	libop/store/samples.h libop/store/segment.c libop/store/segment.h libop/store/tree.c \
	libop/store/tree.h libop/store/write.c libop/store/write.h \
	libop/unwind/address_space.c libop/unwind/address_space.h libop/unwind/cache.c \
	libop/unwind/cache.h libop/unwind/cfi.c libop/unwind/cfi.h libop/unwind/doubt.c \
	libop/unwind/doubt.h libop/unwind/expression.c libop/unwind/expression.h \
	libop/unwind/files.c libop/unwind/files.h libop/unwind/frame.h libop/unwind/generated.c \
	libop/unwind/generated.h libop/unwind/go.c libop/unwind/go.h libop/unwind/live_code.c \
	libop/unwind/live_code.h libop/unwind/memory.c libop/unwind/memory.h libop/unwind/reach.c \
	libop/unwind/reach.h libop/unwind/rule_finder.c libop/unwind/rule_finder.h \
	libop/unwind/rules.c libop/unwind/rules.h libop/unwind/unwind.c libop/unwind/unwind.h \
	libop/unwind/stepper.h libop/unwind/walk.c libop/unwind/walk.h \
	libop/profile/language.h module/recipe.h \
	libop/arch/thread_local.h libop/arch/x86/thread_local.c libop/runtime/chain.c \
	libop/runtime/chain.h libop/runtime/code.c libop/runtime/code.h libop/runtime/tls.c \
	libop/runtime/tls.h \
	libop/runtime/php/jit.c \
	libop/runtime/php/names.c libop/runtime/php/php.h libop/runtime/php/reader.c \
	libop/runtime/php/recipe.c libop/runtime/php/versions.c libop/runtime/php/versions.h \
	libop/runtime/ruby/layout.c libop/runtime/ruby/lines.c libop/runtime/ruby/lines.h \
	libop/runtime/ruby/names.c libop/runtime/ruby/objects.c libop/runtime/ruby/objects.h \
	libop/runtime/ruby/reader.c libop/runtime/ruby/recipe.c libop/runtime/ruby/ruby.h \
	libop/runtime/ruby/versions.c libop/runtime/ruby/versions.h libop/runtime/ruby/x86.c \
	libop/base/peek.c libop/base/peek.h libop/base/proc_mem.c libop/base/proc_mem.h \
	libop/runtime/hotspot/blob.c libop/runtime/hotspot/blob.h libop/runtime/hotspot/hotspot.c \
	libop/runtime/hotspot/callee.c libop/runtime/hotspot/callee.h \
	libop/runtime/hotspot/layout.c libop/runtime/hotspot/layout.h \
	libop/runtime/hotspot/loop.c libop/runtime/hotspot/loop.h \
	libop/runtime/hotspot/method.c libop/runtime/hotspot/method.h libop/runtime/hotspot/rule.h \
	libop/runtime/hotspot/site.c libop/runtime/hotspot/site.h libop/runtime/hotspot/stream.h \
	libop/runtime/hotspot/vm.c libop/runtime/hotspot/vm.h libop/runtime/hotspot/x86.c \
	libop/runtime/assemble.h libop/runtime/exports.c libop/runtime/exports.h \
	libop/runtime/follow.c libop/runtime/follow.h libop/runtime/functions.c \
	libop/runtime/functions.h libop/runtime/memo.c libop/runtime/memo.h libop/runtime/reader.h \
	libop/runtime/python/code.c libop/runtime/python/code.h libop/runtime/python/layout.c \
	libop/runtime/python/layout.h libop/runtime/python/lines.c libop/runtime/python/lines.h \
	libop/runtime/python/reader.c libop/runtime/python/recipe.c libop/runtime/python/recipe.h \
	libop/runtime/python/object.c libop/runtime/python/object.h libop/runtime/python/tables.h \
	libop/runtime/readers.c libop/runtime/readers.h libop/runtime/remote.c \
	libop/runtime/remote.h libop/runtime/remotes.h libop/runtime/runtimes.c \
	libop/runtime/runtimes.h libop/runtime/set.c libop/runtime/set.h libop/runtime/stack.c \
	libop/runtime/v8/bytecode.c libop/runtime/v8/bytecode.h libop/runtime/v8/classes.c \
	libop/runtime/v8/classes.h libop/runtime/v8/code.c libop/runtime/v8/code.h \
	libop/runtime/v8/exits.c libop/runtime/v8/exits.h libop/runtime/v8/function.c \
	libop/runtime/v8/function.h libop/runtime/v8/heap.c libop/runtime/v8/heap.h \
	libop/runtime/v8/layout.c libop/runtime/v8/layout.h libop/runtime/v8/outline.c \
	libop/runtime/v8/outline.h libop/runtime/v8/reader.c libop/runtime/v8/recipe.c \
	libop/runtime/v8/recipe.h libop/runtime/v8/tiers.c libop/runtime/v8/tiers.h \
	libop/runtime/v8/translation.c libop/runtime/v8/translation.h libop/runtime/v8/unit.c \
	libop/runtime/v8/unit.h libop/runtime/v8/wasm.c libop/runtime/v8/wasm.h \
	libop/runtime/v8/wasm_names.c libop/runtime/v8/wasm_names.h libop/runtime/v8/x86.c \
	libop/runtime/v8/x86.h \
	module/uapi.h

libdaemon_a_SOURCES = \
	daemon/budget.c daemon/budget.h daemon/cgroup_watch.c daemon/cgroup_watch.h \
	daemon/daemon.h daemon/loop.c daemon/options.c \
	daemon/options.h daemon/process.c daemon/process.h daemon/server.c daemon/server.h \
	daemon/start.c daemon/survivors.c daemon/survivors.h \
	daemon/collect/blocked.c daemon/collect/blocked.h \
	daemon/collect/arguments.c daemon/collect/arguments.h daemon/collect/identity.c \
	daemon/collect/identity.h \
	daemon/collect/unsampled.c daemon/collect/unsampled.h \
	daemon/collect/capture.c daemon/collect/capture.h daemon/collect/collect.c \
	daemon/collect/collect.h daemon/collect/linked.c daemon/collect/linked.h \
	daemon/collect/mappings.c daemon/collect/mappings.h daemon/collect/moved_text.c \
	daemon/collect/moved_text.h daemon/collect/off_cpu.c daemon/collect/off_cpu.h \
	daemon/collect/probe_calls.c daemon/collect/probe_calls.h daemon/collect/runtimes.c \
	daemon/collect/runtimes.h daemon/collect/tasks.c \
	daemon/collect/tasks.h daemon/collect/uprobe_fixup.c daemon/collect/uprobe_fixup.h \
	daemon/source/choice.c daemon/source/choice.h \
	daemon/source/entry.c daemon/source/entry.h daemon/source/rate.h \
	daemon/source/merge.c daemon/source/merge.h daemon/source/procfs.c daemon/source/procfs.h \
	daemon/source/perf/attach.c daemon/source/perf/attach.h \
	daemon/source/perf/followed.c daemon/source/perf/followed.h \
	daemon/source/perf/follower.c daemon/source/perf/follower.h \
	daemon/source/perf/readings.c daemon/source/perf/readings.h \
	daemon/source/perf/recipes.c daemon/source/perf/recipes.h \
	daemon/pace.c daemon/pace.h \
	daemon/source/perf/markers.c daemon/source/perf/markers.h \
	daemon/source/target.c daemon/source/target.h \
	daemon/source/record.h daemon/source/source.h \
	daemon/source/module/device.c daemon/source/module/device.h daemon/source/module/parse.c \
	daemon/source/module/parse.h daemon/source/module/source.c \
	daemon/source/perf/anchors.c daemon/source/perf/anchors.h daemon/source/perf/events.c \
	daemon/source/perf/events.h daemon/source/perf/parse.c daemon/source/perf/parse.h \
	daemon/source/perf/plan.c daemon/source/perf/plan.h daemon/source/perf/probes.c \
	daemon/source/perf/probes.h daemon/source/perf/ring.c daemon/source/perf/ring.h \
	daemon/source/perf/source.c \
	daemon/source/sleepers/copy.c daemon/source/sleepers/copy.h \
	daemon/source/sleepers/finder.c daemon/source/sleepers/finder.h \
	daemon/source/sleepers/iterator.c daemon/source/sleepers/iterator.h \
	daemon/source/sleepers/proc.c daemon/source/sleepers/proc.h \
	daemon/source/sleepers/proc_text.c daemon/source/sleepers/proc_text.h \
	daemon/source/sleepers/sleeper.h \
	daemon/write/noticeable.c daemon/write/noticeable.h daemon/write/process_info.c \
	daemon/write/process_info.h \
	daemon/write/cgroups.c daemon/write/cgroups.h daemon/write/count.c daemon/write/count.h \
	daemon/write/hit.c daemon/write/hit.h daemon/write/log.c daemon/write/log.h \
	daemon/write/packed.c daemon/write/packed.h \
	daemon/write/queue.c daemon/write/queue.h daemon/write/segments.c daemon/write/segments.h \
	daemon/write/sites.c daemon/write/sites.h daemon/write/writer_thread.c \
	daemon/write/writer_thread.h

# Each NAME.bpf.c is compiled for the kernel, and becomes the bytes op_bpf_NAME in the daemon.
bpf_sources = daemon/source/sleepers/census.bpf.c daemon/source/bpf/sampler.bpf.c
bpf_headers = \
	daemon/source/bpf/entry.bpf.h daemon/source/bpf/filter.bpf.h daemon/source/bpf/ring.bpf.h \
	daemon/source/bpf/shared.h daemon/source/bpf/stack.bpf.h daemon/source/bpf/state.bpf.h \
	daemon/source/bpf/ticks.bpf.h libop/bpf/x86.bpf.h module/subsample.h \
	daemon/source/bpf/probe.bpf.h daemon/source/bpf/recipe.bpf.h \
	module/recipe.h module/recipe_table.h \
	daemon/source/sleepers/sighting.h libop/bpf/kernel.bpf.h
bpf_embedded = daemon/source/sleepers/census_bpf.c daemon/source/bpf/sampler_bpf.c
BPF_CFLAGS = -target bpf -mcpu=v3 -std=gnu11 -O2 -g -Wall -Wextra -Wno-unused-parameter -Wshadow \
	$(WERROR_CFLAGS) -I$(srcdir) $(BPF_CPPFLAGS) $(LIBBPF_CFLAGS)
if BUILD_BPF
libop_a_SOURCES += libop/bpf/object.c libop/bpf/object.h
libdaemon_a_SOURCES += \
	daemon/source/bpf/lane.c daemon/source/bpf/lane.h daemon/source/bpf/programs.c \
	daemon/source/bpf/programs.h daemon/source/bpf/sizes.c daemon/source/bpf/sizes.h \
	daemon/source/bpf/probe_words.c daemon/source/bpf/probe_words.h \
	daemon/source/bpf/source.c daemon/source/bpf/stalls.h
nodist_libdaemon_a_SOURCES = $(bpf_embedded)
endif
%.bpf.o: %.bpf.c $(bpf_headers) module/uapi.h
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
		$(BPF_CC) $(BPF_CFLAGS) -fdebug-compilation-dir=. -fdebug-prefix-map=$(srcdir)=. \
		-c -o $@ $<
%_bpf.c: %.bpf.o
	$(AM_V_GEN){ echo '#include "libop/bpf/object.h"' && \
		echo 'static const _Alignas(8) unsigned char data[] = {' && \
		od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' && echo '};' && \
		echo 'const struct op_bpf_code op_bpf_$(*F) = { data, sizeof(data) };'; \
	} >$@.tmp && mv $@.tmp $@
.SECONDARY: $(bpf_sources:.c=.o)

libutils_a_SOURCES = \
	utils/common/annotated.c utils/common/annotated.h utils/common/cli.c utils/common/cli.h \
	utils/common/layout.c utils/common/layout.h utils/common/output.c utils/common/output.h \
	utils/common/query_args.c utils/common/query_args.h utils/common/record_args.c \
	utils/common/record_args.h utils/common/target.c utils/common/target.h

# The HTML report's own files become strings.
page = utils/opreport/page
html_files = $(page)/page.html $(page)/style.css $(html_scripts)
html_scripts = $(page)/model.js $(page)/flame.js $(page)/timeline.js $(page)/tables.js \
	$(page)/main.js
nodist_opreport_SOURCES = html_files.c
html_files.c: $(html_files)
	$(AM_V_GEN)embed() { \
		echo "const unsigned char op_html_$$1[] = {" && shift && \
		(cd $(srcdir) && od -An -v -tu1 "$$@") | sed 's/[0-9][0-9]*/&,/g' && echo '0 };'; \
	} && { embed page $(page)/page.html && embed style $(page)/style.css && \
		embed script $(html_scripts); } >$@.tmp && mv $@.tmp $@

bin_PROGRAMS = ocount opannotate oparchive opcontrol operf opgprof ophelp opimport opreport \
	oprofiled optop
optop_SOURCES = utils/optop/main.c utils/optop/screen.c utils/optop/top.c utils/optop/top.h
optop_LDADD = $(LDADD) $(CURSES_LIBS)
opannotate_SOURCES = \
	utils/opannotate/annotate.c utils/opannotate/annotate.h utils/opannotate/assembly.c \
	utils/opannotate/main.c utils/opannotate/objdump.c utils/opannotate/print.c \
	utils/opannotate/source.c
oparchive_SOURCES = \
	utils/oparchive/archive.h utils/oparchive/copy.c utils/oparchive/main.c \
	utils/oparchive/plan.c
opgprof_SOURCES = utils/opgprof/main.c
opimport_SOURCES = utils/opimport/main.c
ocount_SOURCES = utils/ocount/args.c utils/ocount/main.c utils/ocount/ocount.h utils/ocount/print.c
opcontrol_SOURCES = \
	utils/opcontrol/args.c utils/opcontrol/main.c utils/opcontrol/opcontrol.h \
	utils/opcontrol/setup.c utils/opcontrol/status.c
operf_SOURCES = utils/operf/main.c
ophelp_SOURCES = utils/ophelp/list.c utils/ophelp/main.c utils/ophelp/ophelp.h utils/ophelp/probes.c
opreport_SOURCES = \
	utils/opreport/main.c utils/opreport/report.c utils/opreport/report.h \
	utils/opreport/export/callgrind.c utils/opreport/export/folded.c \
	utils/opreport/export/json.c utils/opreport/export/json_tasks.c \
	utils/opreport/export/json_tasks.h utils/opreport/export/json_writer.c \
	utils/opreport/export/json_writer.h utils/opreport/export/pprof.c \
	utils/opreport/export/xml.c utils/opreport/export/xml_head.c \
	utils/opreport/export/xml_head.h \
	utils/opreport/page/code.c utils/opreport/page/code.h utils/opreport/page/html.c \
	utils/opreport/text/callgraph.c utils/opreport/text/probes.c \
	utils/opreport/text/sessions.c utils/opreport/text/stats.c utils/opreport/text/summary.c \
	utils/opreport/text/symbol_table.c utils/opreport/text/symbol_table.h \
	utils/opreport/text/symbols.c utils/opreport/text/tasks.c \
	utils/opreport/text/timeline.c utils/opreport/text/tree.c
oprofiled_SOURCES = daemon/main.c
oprofiled_LDADD = libdaemon.a $(OP_LIBS) $(CAP_LIBS)

dist_man_MANS = \
	doc/ocount.1 doc/opannotate.1 doc/oparchive.1 doc/opcontrol.1 doc/operf.1 doc/opgprof.1 \
	doc/ophelp.1 doc/opimport.1 doc/opreport.1 doc/oprofiled.1 doc/optop.1
dist_doc_DATA = \
	CONTRIBUTING.md README.md \
	doc/annotate.md doc/architecture.md doc/blocked.md doc/driver.md doc/exports.md \
	doc/figures.md doc/from-oprofile.md doc/glossary.md doc/jit.md doc/mappings.md doc/names.md \
	doc/operating.md doc/probes.md doc/processes.md \
	doc/report.png doc/reports.md doc/runtimes.md doc/sources.md \
	doc/stacks.md doc/store.md \
	doc/tuning.md
completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = completions/oprof

# Unit tests; "make check" runs them.
check_PROGRAMS = \
	tests/unit/address_space tests/unit/cfi tests/unit/collect tests/unit/containers \
	tests/unit/control tests/unit/demangle tests/unit/driver_config tests/unit/eh_frame \
	tests/unit/elf tests/unit/error tests/unit/expression tests/unit/jit_code \
	tests/unit/jit_images tests/unit/kallsyms tests/unit/labels tests/unit/noticeable \
	tests/unit/ldcache tests/unit/live_code \
	tests/unit/lost_notes tests/unit/mappings tests/unit/perf_ring tests/unit/query \
	tests/unit/pace \
	tests/unit/query_model tests/unit/queue tests/unit/readers tests/unit/sleepers tests/unit/store \
	tests/unit/recipe \
	tests/unit/peek \
	tests/unit/runtime \
	tests/unit/chain tests/unit/thread_local \
	tests/unit/systemd tests/unit/units tests/unit/waits tests/unit/x86_rules
if BUILD_BPF
check_PROGRAMS += tests/unit/bpf
endif
TESTS = $(check_PROGRAMS)
tests_unit_bpf_LDADD = $(UNIT_LIBS)
tests_unit_address_space_LDADD = $(UNIT_LIBS)
tests_unit_cfi_LDADD = $(UNIT_LIBS)
tests_unit_collect_LDADD = $(UNIT_LIBS)
tests_unit_containers_LDADD = $(UNIT_LIBS)
tests_unit_control_LDADD = $(UNIT_LIBS)
tests_unit_demangle_LDADD = $(UNIT_LIBS)
tests_unit_driver_config_LDADD = $(UNIT_LIBS)
tests_unit_eh_frame_LDADD = $(UNIT_LIBS)
tests_unit_elf_LDADD = $(UNIT_LIBS)
tests_unit_error_LDADD = $(UNIT_LIBS)
tests_unit_expression_LDADD = $(UNIT_LIBS)
tests_unit_jit_code_LDADD = $(UNIT_LIBS)
tests_unit_jit_images_LDADD = $(UNIT_LIBS)
tests_unit_kallsyms_LDADD = $(UNIT_LIBS)
tests_unit_labels_LDADD = $(UNIT_LIBS)
tests_unit_ldcache_LDADD = $(UNIT_LIBS)
tests_unit_live_code_LDADD = $(UNIT_LIBS)
tests_unit_lost_notes_LDADD = $(UNIT_LIBS)
tests_unit_mappings_LDADD = $(UNIT_LIBS)
tests_unit_noticeable_LDADD = $(UNIT_LIBS)
tests_unit_perf_ring_LDADD = $(UNIT_LIBS)
tests_unit_query_LDADD = $(UNIT_LIBS)
tests_unit_query_model_LDADD = $(UNIT_LIBS)
tests_unit_queue_LDADD = $(UNIT_LIBS)
tests_unit_pace_LDADD = $(UNIT_LIBS)
tests_unit_readers_LDADD = $(UNIT_LIBS)
tests_unit_recipe_LDADD = $(UNIT_LIBS)
tests_unit_runtime_LDADD = $(UNIT_LIBS)
tests_unit_sleepers_LDADD = $(UNIT_LIBS)
tests_unit_store_LDADD = $(UNIT_LIBS)
tests_unit_systemd_LDADD = $(UNIT_LIBS)
tests_unit_peek_LDADD = $(UNIT_LIBS)
tests_unit_chain_LDADD = $(UNIT_LIBS)
tests_unit_thread_local_LDADD = $(UNIT_LIBS)
tests_unit_units_LDADD = $(UNIT_LIBS)
tests_unit_waits_LDADD = $(UNIT_LIBS)
tests_unit_x86_rules_LDADD = $(UNIT_LIBS)

# Programs for the command-line tests and the benchmark; "make tools" builds them.
EXTRA_PROGRAMS = tests/bench/history tests/bench/replay tests/guest/interface tests/judge/answer \
	tests/guest/recipes \
	tests/judge/step tests/tools/make_session tests/tools/symbolize
tests_bench_replay_LDADD = libdaemon.a $(LDADD)
tests_guest_interface_SOURCES = \
	tests/guest/driver/bundles.c tests/guest/driver/devices.c tests/guest/driver/notes.c \
	tests/guest/driver/rig.c tests/guest/driver/rig.h tests/guest/driver/samples.c \
	tests/guest/driver/sysctls.c
tests_guest_interface_LDADD = $(UNIT_LIBS)
tests_guest_recipes_LDADD = $(UNIT_LIBS)
tests_judge_answer_SOURCES = tests/judge/answer.c tests/judge/target.c tests/judge/target.h
tests_judge_step_SOURCES = tests/judge/step.c tests/judge/target.c tests/judge/target.h

# What the guest's tests profile is built here, since a compiler is slow under emulation.
guest_programs = \
	programs/bpf_busy programs/bpf_objects programs/children programs/without_bpf \
	programs/as_pid programs/bpf_spin programs/deep programs/mixed-go programs/probed \
	programs/probed-go programs/reads programs/split programs/stuck programs/waits programs/work \
	programs/work32 programs/loads programs/first.so programs/second.so programs/forks \
	programs/swap_flags
subject = $(AM_V_GEN)$(MKDIR_P) programs &&
subject_flags = -O2 -g -fomit-frame-pointer -D_GNU_SOURCE -pthread
programs/%: tests/programs/%.c
	$(subject) gcc $(subject_flags) -o $@ $<
programs/%: tests/programs/driver/%.c
	$(subject) gcc $(subject_flags) -o $@ $<
programs/%: tests/programs/stacks/%.c
	$(subject) gcc $(subject_flags) -o $@ $<
programs/%.so: tests/programs/stacks/named.c
	$(subject) gcc $(subject_flags) -shared -fPIC -DNAME=$* -DFRAME='sizeof("$*") * 32' -o $@ $<
programs/%32: tests/programs/driver/%.c
	$(subject) gcc $(subject_flags) -m32 -o $@ $<
programs/%: tests/programs/%.cc
	$(subject) g++ $(subject_flags) -o $@ $<
programs/%-go: tests/programs/%.go
	$(subject) GOCACHE=$(abs_builddir)/programs/cache go build -o $@ $<
programs/mixed-go: tests/programs/stacks/mixed.go
	$(subject) GOCACHE=$(abs_builddir)/programs/cache go build -o $@ $<

.PHONY: tools guest-programs
guest-programs: $(guest_programs)
tools: all
	$(AM_V_at)$(MAKE) $(AM_MAKEFLAGS) $(EXTRA_PROGRAMS) $(check_PROGRAMS)

CLEANFILES = $(EXTRA_PROGRAMS) html_files.c $(bpf_embedded) $(bpf_sources:.c=.o)
EXTRA_DIST = $(html_files) $(bpf_sources) $(bpf_headers) .eslintrc.json \
	autogen.sh .clang-format .clang-tidy module scripts systemd/oprof.service.in \
	tests/bench tests/cli tests/dist tests/fuzz tests/guest tests/judge tests/long \
	tests/matrix tests/programs tests/unit tests/workloads \
	debian/changelog debian/control debian/copyright debian/oprof-dkms.install \
	debian/oprof.install debian/oprof.postinst debian/oprof.postrm debian/rules \
	debian/source/format

systemdunitdir = $(prefix)/lib/systemd/system

# bash-completion loads the file that has the command's name. The unit is made here, where
# bindir is final.
install-data-hook:
	cd "$(DESTDIR)$(completiondir)" && for name in $(bin_PROGRAMS); do \
		rm -f $$name && $(LN_S) oprof $$name || exit; \
	done
	$(MKDIR_P) "$(DESTDIR)$(systemdunitdir)"
	sed 's|[@]bindir@|$(bindir)|' $(srcdir)/systemd/oprof.service.in \
		>"$(DESTDIR)$(systemdunitdir)/oprof.service"
	chmod 644 "$(DESTDIR)$(systemdunitdir)/oprof.service"

uninstall-hook:
	for name in $(bin_PROGRAMS); do rm -f "$(DESTDIR)$(completiondir)/$$name"; done
	rm -f "$(DESTDIR)$(systemdunitdir)/oprof.service"

# The driver's sources are installed for DKMS, which finds them by itself if the prefix is /usr.
dkmsdir = $(prefix)/src/$(PACKAGE)-$(VERSION)
driver_sources = Kbuild dkms.conf *.[ch] compat/*.h
moduledir = /lib/modules/$(LINUX_RELEASE)/updates

.PHONY: install-dkms uninstall-dkms driver install-driver uninstall-driver clean-driver
install-dkms:
	$(MKDIR_P) "$(DESTDIR)$(dkmsdir)/compat"
	for file in $$(cd $(srcdir)/module && echo $(driver_sources)); do \
		$(INSTALL_DATA) $(srcdir)/module/$$file "$(DESTDIR)$(dkmsdir)/$$file" || exit; \
	done

uninstall-dkms:
	rm -rf "$(DESTDIR)$(dkmsdir)"

# Kbuild writes beside its sources, so it gets links to them.
driver:
	$(AM_V_at)$(MKDIR_P) driver/compat
	$(AM_V_at)for file in $$(cd $(srcdir)/module && echo $(driver_sources)); do \
		ln -sf $(abs_srcdir)/module/$$file driver/$$file || exit; \
	done
	$(AM_V_at)$(MAKE) -C "$(LINUX_DIR)" M=$(abs_builddir)/driver modules

install-driver: driver
	$(MKDIR_P) "$(DESTDIR)$(moduledir)"
	$(INSTALL_DATA) driver/oprofile.ko "$(DESTDIR)$(moduledir)"
	test -n "$(DESTDIR)" || depmod $(LINUX_RELEASE)

uninstall-driver:
	test -z "$(LINUX_RELEASE)" || rm -f "$(DESTDIR)$(moduledir)/oprofile.ko"

clean-driver:
	rm -rf driver

install-data-local: install-dkms
uninstall-local: uninstall-dkms uninstall-driver
clean-local: clean-driver
	rm -rf programs
if BUILD_DRIVER
all-local: driver
install-exec-local: install-driver
endif
