//! A function's dependence graph. A node *varies* (is non-uniform) if any of its dependences does.

use std::collections::VecDeque;

use super::instruction::Id;

pub type Node = usize;

/// The node for every value that is trivially uniform.
pub const UNIFORM: Node = 0;

/// Why a node of the dependence graph is non-uniform. A node's own mark is a partial `Cause`, which
/// holds what that node adds to the explanation.
#[derive(Clone, Copy, Default)]
pub struct Cause {
    /// The index of the instruction that is the source of divergence, and the variable that it
    /// reads (0 if none). `None` if this cause has no source of its own.
    pub source: Option<(usize, Id)>,
    /// The index of a branch instruction through which the divergence propagated, if any did.
    pub branch: Option<usize>,
    /// The descriptor array that the non-uniform value last indexed, if any.
    pub array: Option<Id>,
}

/// A bit set of a function's inputs. Past 128 they share bits, which can only add dependences.
pub type Inputs = u128;

pub struct Graph {
    marks: Vec<Cause>,
    /// The head of each node's linked list of edges.
    first_edges: Vec<Option<usize>>,
    /// Each edge's dependent node, and the next edge in the list.
    edges: Vec<(Node, Option<usize>)>,
}

impl Graph {
    pub fn new() -> Self {
        Self { marks: vec![Cause::default()], first_edges: vec![None], edges: Vec::new() }
    }

    pub fn size(&self) -> usize {
        self.marks.len() + self.edges.len()
    }

    pub fn add(&mut self, mark: Cause) -> Node {
        self.marks.push(mark);
        self.first_edges.push(None);
        self.marks.len() - 1
    }

    pub fn link(&mut self, from: Node, to: Node) {
        if from != UNIFORM {
            self.edges.push((to, self.first_edges[from]));
            self.first_edges[from] = Some(self.edges.len() - 1);
        }
    }

    fn dependents(&self, node: Node) -> impl Iterator<Item = Node> {
        let edges = std::iter::successors(self.first_edges[node], |&edge| self.edges[edge].1);
        edges.map(|edge| self.edges[edge].0)
    }

    /// Propagates divergence, and returns why each node is non-uniform, or `None` if it is uniform.
    /// The function's own sources of divergence are preferred to the non-uniform `inputs`.
    pub fn propagate(&self, inputs: impl Iterator<Item = (Node, Cause)>) -> Vec<Option<Cause>> {
        let mut causes = vec![None; self.marks.len()];
        let own = self.marks.iter().copied().enumerate().filter(|(_, mark)| mark.source.is_some());
        for mut queue in [own.collect::<VecDeque<_>>(), inputs.collect()] {
            while let Some((node, from)) = queue.pop_front() {
                if causes[node].is_none() {
                    let mark = self.marks[node];
                    let (branch, array) = (mark.branch.or(from.branch), mark.array.or(from.array));
                    let cause = Cause { source: from.source, branch, array };
                    causes[node] = Some(cause);
                    queue.extend(self.dependents(node).map(|next| (next, cause)));
                }
            }
        }
        causes
    }

    /// Which of `inputs` each node depends on.
    pub fn dependences(&self, inputs: &[Node]) -> Vec<Inputs> {
        let mut sets = vec![0; self.marks.len()];
        for (position, &input) in inputs.iter().enumerate() {
            sets[input] |= 1 << (position % Inputs::BITS as usize);
        }
        // Nearly all edges run forwards, so one sweep leaves only the loop-carried dependences.
        let mut stale = Vec::new();
        for swept in 0..sets.len() {
            stale.push(swept);
            while let Some(node) = stale.pop() {
                for next in self.dependents(node) {
                    let grows = sets[node] & !sets[next] != 0;
                    sets[next] |= sets[node];
                    if grows && next <= swept {
                        stale.push(next);
                    }
                }
            }
        }
        sets
    }
}
