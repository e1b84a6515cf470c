//! Transactions, and the commands that the host resolves with them.

use mesh_proto::{CommandId, EntityId, Session, Ticket, Transaction};

use super::propose;
use crate::boundary::{Arg, Out, OutArray, Result, copy_each, mutate};
use crate::{MeshBytes, MeshEntityId, MeshPeerId, MeshSession, MeshSpawn, MeshStatus, MeshWriteId, peer_id};

/// Names one of this peer's commands. They count up from one, and end in that order.
pub type MeshCommandId = u64;

pub(super) fn command_number(command: CommandId) -> MeshCommandId {
    command.to_bits() + 1
}

/// Names a command that the host's game has been given.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct MeshTicket {
    /// Pass these on as they are.
    pub bits: [u64; 2],
}

/// What one step of a transaction does. Each kind names the fields of `MeshStep` that it reads.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MeshStepKind {
    /// Nothing.
    None = 0,
    /// The transaction conflicts unless `key` holds `value` just before it.
    Expect = 1,
    /// It conflicts unless `key` is absent.
    ExpectAbsent = 2,
    /// It conflicts unless `entity` exists.
    ExpectEntity = 3,
    /// It conflicts if `entity` exists.
    ExpectNoEntity = 4,
    /// Sets `key` to `value`.
    Set = 5,
    /// Removes `key`.
    Remove = 6,
    /// Makes `spawn`, and gives it to `member` unless that is 0.
    Spawn = 7,
    /// Removes `entity`, as its owner or as host.
    Despawn = 8,
    /// Gives `entity` to `member`, as its owner or as host.
    Give = 9,
    /// Takes `entity` from its owner.
    Claim = 10,
    /// Locks `entity`.
    Lock = 11,
    /// Unlocks `entity`.
    Unlock = 12,
}

c_enum!(MeshStepKind {
    None,
    Expect,
    ExpectAbsent,
    ExpectEntity,
    ExpectNoEntity,
    Set,
    Remove,
    Spawn,
    Despawn,
    Give,
    Claim,
    Lock,
    Unlock
});

/// One step of a transaction. Zero the fields that its kind does not name. It keeps its size.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MeshStep {
    /// What it does.
    pub kind: MeshStepKind,
    /// A key in the shared table, as text.
    pub key: MeshBytes,
    /// The key's value.
    pub value: MeshBytes,
    /// Which entity.
    pub entity: MeshEntityId,
    /// Who gets it.
    pub member: MeshPeerId,
    /// A new entity.
    pub spawn: *const MeshSpawn,
    /// Zero. Later kinds of step may give it a meaning.
    pub reserved: [u8; 16],
}

plain_struct!(MeshStep { kind, key, value, entity, member, spawn, reserved });

/// Adds one step, and returns the entity that it spawns, or else 0.
fn add(deal: &mut Transaction<'_, '_>, step: &Arg<MeshStep>) -> Result<MeshEntityId> {
    use MeshStepKind as Kind;
    let (MeshStep { kind, entity, member, .. }, key, value) =
        (*step.raw(), field!(step.key), field!(step.value));
    if step.raw().reserved != [0; 16] {
        return Err(MeshStatus::Unsupported);
    }
    let entity = EntityId::from_bits(entity);
    match kind {
        Kind::None => {}
        Kind::Expect => deal.expect(key.text()?, Some(value.get()?))?,
        Kind::ExpectAbsent => deal.expect(key.text()?, None)?,
        Kind::ExpectEntity | Kind::ExpectNoEntity => {
            deal.expect_entity(entity, kind == Kind::ExpectEntity)?
        }
        Kind::Set => deal.set(key.text()?, value.get()?)?,
        Kind::Remove => deal.remove(key.text()?)?,
        Kind::Spawn => {
            let entity = MeshSpawn::with(field!(step.spawn), |spawn| Ok(deal.spawn(spawn)?))?;
            (member != 0).then(|| deal.give(entity, peer_id(member))).transpose()?;
            return Ok(entity.to_bits());
        }
        Kind::Despawn => deal.despawn(entity)?,
        Kind::Give => deal.give(entity, peer_id(member))?,
        Kind::Claim => deal.claim(entity)?,
        Kind::Lock | Kind::Unlock => deal.set_locked(entity, kind == Kind::Lock)?,
    }
    Ok(0)
}

fn draft<'s>(
    session: &'s mut Session<'static>,
    steps: &Arg<(*const MeshStep, usize)>,
    spawned: Arg<(*mut MeshEntityId, usize)>,
) -> Result<Transaction<'s, 'static>> {
    let (mut spawned, mut deal) = (OutArray::new(spawned)?, session.transaction()?);
    copy_each(steps)?.try_for_each(|step| add(&mut deal, &step?).map(|entity| spawned.push(entity)))?;
    Ok(deal)
}

/// Makes one write of `count` steps, which take effect together or not at all. Unless `spawned` is null, it has `count` places,
/// and each gets the entity that its step spawns, or 0. This needs `transaction_bytes`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_transact(
    session: *mut MeshSession,
    steps: *const MeshStep,
    count: usize,
    spawned: *mut MeshEntityId,
    write: *mut MeshWriteId,
) -> MeshStatus {
    arguments!(session, steps[count], spawned[if spawned.is_null() { 0 } else { count }], write);
    propose(session, write, |it| Ok(draft(it, &steps, spawned)?.commit()?))
}

/// The same, as the effect of a command, whose sender gets `answer` if the write is confirmed. If it is not, the command is
/// offered again. `MESH_STATUS_UNKNOWN_COMMAND` and `MESH_STATUS_NOT_HOST` need nothing done.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_resolve(
    session: *mut MeshSession,
    ticket: MeshTicket,
    answer: MeshBytes,
    steps: *const MeshStep,
    count: usize,
    spawned: *mut MeshEntityId,
    write: *mut MeshWriteId,
) -> MeshStatus {
    arguments!(session, answer, steps[count], spawned[if spawned.is_null() { 0 } else { count }], write);
    propose(session, write, |it| {
        Ok(draft(it, &steps, spawned)?.resolve(Ticket::from_bits(ticket.bits), answer.get()?)?)
    })
}

/// Copies what a key will hold once this peer's unresolved writes are confirmed, or gives `MESH_STATUS_NONE`. Expect that in a
/// step, and a run of transactions on one key does not conflict with itself. `value` is filled as a list is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_foresee(
    session: *mut MeshSession,
    key: MeshBytes,
    value: *mut u8,
    capacity: usize,
    len: *mut usize,
) -> MeshStatus {
    arguments!(session, key, value[capacity], len);
    mutate(session, |it| {
        let (mut value, len) = (OutArray::new(value)?, Out::new(len)?);
        it.transaction()?
            .get(key.text()?)?
            .ok_or(MeshStatus::None)?
            .iter()
            .for_each(|&byte| value.push(byte));
        len.put(value.count())?;
        if value.has_overflowed() { Err(MeshStatus::BufferTooSmall) } else { Ok(()) }
    })
}

/// Whether an entity will exist then.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_foresee_entity(
    session: *mut MeshSession,
    entity: MeshEntityId,
    exists: *mut bool,
) -> MeshStatus {
    arguments!(session, exists);
    mutate(session, |it| Out::new(exists)?.put(it.transaction()?.exists(EntityId::from_bits(entity))?))
}

/// Sends a command to whoever is host, which may be this peer. Through any change of host it takes effect once, and ends in
/// `MESH_EVENT_KIND_COMMAND_ANSWERED` or `MESH_EVENT_KIND_COMMAND_LOST`. `command` may be null. This needs `commands`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mesh_session_command(
    session: *mut MeshSession,
    bytes: MeshBytes,
    command: *mut MeshCommandId,
) -> MeshStatus {
    arguments!(session, bytes, command);
    mutate(session, |it| Out::optional(command)?.put(command_number(it.command(bytes.get()?)?)))
}
