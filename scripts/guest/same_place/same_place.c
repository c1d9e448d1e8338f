// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * QEMU translates a program and its libraries anew for each address at which they run, which is
 * most of what it costs to start one. So the tools that tests are written with are always loaded
 * at the same place. All other programs, and so those that tests profile, still get random ones.
 */
#include <linux/binfmts.h>
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/personality.h>
#include <linux/string.h>

/* The kernel ignores SHORT_INODE. It tells our setting from one that a program has asked for. */
#define SAME_PLACE (ADDR_NO_RANDOMIZE | SHORT_INODE)

static const char *const tools[] = {
	"basename", "bash",	  "cat",       "cc1",	    "cc1plus", "chmod",	   "chown",
	"cmp",	    "collect2",	  "cp",	       "cut",	    "date",    "diff",	   "dirname",
	"env",	    "find",	  "flock",     "gawk",	    "grep",    "head",	   "id",
	"jq",	    "kmod",	  "ln",	       "mawk",	    "mkdir",   "mktemp",   "mount",
	"mv",	    "opannotate", "oparchive", "opcontrol", "operf",   "opreport", "oprofiled",
	"pgrep",    "readlink",	  "rm",	       "sed",	    "seq",     "setpriv",  "sleep",
	"sort",	    "stat",	  "tail",      "taskset",   "tee",     "timeout",  "touch",
	"tr",	    "uname",	  "uniq",      "wc",	    "xargs",
};

static bool is_tool(const char *name)
{
	return match_string(tools, ARRAY_SIZE(tools), name) >= 0 || strstr(name, "-linux-gnu-");
}

/* This sees each program before the loader of ELF files does, and leaves the loading to that. */
static int choose_place(struct linux_binprm *program)
{
	if (current->personality & SHORT_INODE)
		current->personality &= ~SAME_PLACE;
	if (!(current->personality & ADDR_NO_RANDOMIZE) &&
	    is_tool(file_dentry(program->file)->d_name.name))
		current->personality |= SAME_PLACE;
	return -ENOEXEC;
}

static struct linux_binfmt format = { .module = THIS_MODULE, .load_binary = choose_place };

static int __init same_place_init(void)
{
	insert_binfmt(&format);
	return 0;
}
module_init(same_place_init);

MODULE_DESCRIPTION("Loads the tools of tests at addresses that QEMU has translated already");
MODULE_LICENSE("GPL");
