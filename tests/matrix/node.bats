# SPDX-License-Identifier: GPL-2.0-or-later
# The releases of node that conda-forge has, each in every tier.

load conda
load ../cli/node

# check_release MAJOR
check_release() {
	NODE=$(conda_env "node$1" "nodejs=$1")/bin/node
	export NODE
	check_node_split
	check_node_split --jitless
	check_node_stops 300
	check_node_stops 100 --jitless
	check_node_stops 100 --always-sparkplug --no-maglev --no-opt
	check_node_stops 100 --maglev --no-turbofan
	check_node_churn
	SOURCE=perf check_node_churn
	check_node_replaced --always-sparkplug --no-maglev --no-opt
	check_node_kinds
	check_node_prologue
}

@test "node 20" {
	check_release 20
}

@test "node 22" {
	check_release 22
}

@test "node 24" {
	check_release 24
}

@test "node 25" {
	check_release 25
}

@test "node 26" {
	check_release 26
}
